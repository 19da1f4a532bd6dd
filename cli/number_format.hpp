#pragma once

// Formats numbers for people to read.

#include <chrono>
#include <string>

namespace troupe::core::cli {

/// For example, `1,234,567`.
std::string with_commas(std::uint64_t count);

/// For example, `950`, `12.3k` or `1.2M`.
std::string rounded_count(double count);

/// For example, `$0.000042`, `$0.031` or `$1,204.50`.
std::string in_dollars(double cost);

/// For example, `0.4 s`, `42 s`, `3 min 05 s` or `2 h 10 min`.
std::string rounded_time(std::chrono::duration<double> span);

} // namespace troupe::core::cli
