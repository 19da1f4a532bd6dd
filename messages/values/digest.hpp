#pragma once

#include <cstdint>
#include <string_view>

namespace troupe::core {

/// Returns the FNV-1a hash of `text`. Unlike `std::hash`, the result is the
/// same in every build.
constexpr std::uint64_t stable_digest(std::string_view text) {
  std::uint64_t sum = 0xCBF29CE484222325;
  for (const unsigned char byte : text)
    sum = (sum ^ byte) * 0x100000001B3;
  return sum;
}

} // namespace troupe::core
