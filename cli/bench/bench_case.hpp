#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <vector>

namespace troupe::core::cli {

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
  std::size_t bytes = 0; ///< The size of each read and write.
  std::size_t in_flight = 1;
  std::chrono::milliseconds length{};
  /// Calls per second. At 0, each call starts as soon as another is answered.
  double rate = 0;
  /// Commands that are kept running during the case, and are not measured.
  std::vector<std::string> beside;
};

} // namespace troupe::core::cli
