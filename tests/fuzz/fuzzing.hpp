#pragma once

// What the fuzz targets share.

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <random>
#include <string_view>
#include <vector>

namespace troupe::core::fuzz {

inline std::string_view as_text(const std::uint8_t* data, std::size_t size) {
  return {reinterpret_cast<const char*>(data), size};
}

/// Aborts if a promise is broken. libFuzzer treats an abort as a finding, and
/// keeps the input.
inline void require(bool holds, const char* promise) {
  if (holds)
    return;
  std::fprintf(stderr, "broken promise: %s\n", promise);
  std::abort();
}

/// Cuts `text` into short chunks. The text itself decides where, so that a seed
/// is a plain sample of its format and a finding can be repeated.
inline std::vector<std::string_view> in_chunks(std::string_view text) {
  std::mt19937_64 random{std::hash<std::string_view>{}(text)};
  const std::size_t longest = std::size_t{1} << (random() % 7);
  std::vector<std::string_view> pieces;
  while (!text.empty()) {
    pieces.push_back(text.substr(0, 1 + random() % longest));
    text.remove_prefix(pieces.back().size());
  }
  return pieces;
}

/// Removes the first line from `text`, and gives it without its line break.
inline std::string_view take_line(std::string_view& text) {
  const auto line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

} // namespace troupe::core::fuzz
