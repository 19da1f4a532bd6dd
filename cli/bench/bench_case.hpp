#pragma once

#include <chrono>
#include <string>
#include <vector>

namespace troupe::core {

/// How often each kind of call is made, in proportion.
struct call_mix {
  std::string name;
  std::uint32_t commands = 0;
  std::uint32_t reads = 0;
  std::uint32_t writes = 0;
};

/// One measurement of `troupe bench`.
struct bench_case {
  call_mix mix;
  std::size_t bytes = 0; ///< Of each read and write.
  std::size_t in_flight = 1;
  std::chrono::milliseconds length{};
  /// Calls a second. If 0, each call follows as soon as one is answered.
  double rate = 0;
  /// Commands that are kept running meanwhile, and not measured.
  std::vector<std::string> beside;
};

} // namespace troupe::core
