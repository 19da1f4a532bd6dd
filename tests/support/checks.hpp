#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <string>
#include <thread>

#include <boost/test/unit_test.hpp>

namespace troupe::core::test {

inline boost::test_tools::predicate_result has(std::string_view text,
                                               std::string_view part) {
  boost::test_tools::predicate_result found{text.find(part) != text.npos};
  found.message() << "'" << part << "' is not in: " << text.substr(0, 2000);
  return found;
}

/// Waits for what another process or thread will do. The limit only keeps a
/// failing test from hanging.
inline bool eventually(const std::function<bool()>& holds) {
  using namespace std::chrono;
  const auto deadline = steady_clock::now() + seconds{30};
  // The pause grows, since some conditions start a program or read all of
  // /proc.
  for (auto pause = milliseconds{5}; !holds();
       pause = std::min(pause + milliseconds{2}, milliseconds{50})) {
    if (steady_clock::now() > deadline)
      return false;
    std::this_thread::sleep_for(pause);
  }
  return true;
}

inline std::string times(std::size_t count, std::string_view text) {
  std::string all;
  for (; count > 0; --count)
    all += text;
  return all;
}

} // namespace troupe::core::test
