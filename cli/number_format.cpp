#include "cli/number_format.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace troupe::core::cli {

std::string with_commas(std::uint64_t count) {
  return fmt::format("{}", fmt::group_digits(count));
}

std::string rounded_count(double count) {
  if (count < 999.5)
    return fmt::format("{:.0f}", count);
  return count < 999'950 ? fmt::format("{:.1f}k", count / 1e3)
                         : fmt::format("{:.1f}M", count / 1e6);
}

std::string in_dollars(double cost) {
  // A small cost keeps two digits, so that it never reads as nothing.
  if (cost > 0 && cost < 0.0995)
    return fmt::format(
        "${:.{}f}", cost,
        std::min(1 - static_cast<int>(std::floor(std::log10(cost))), 12));
  const auto cents =
      static_cast<std::uint64_t>(std::llround(std::min(cost, 1e15) * 100));
  return fmt::format("${}.{:02}", with_commas(cents / 100), cents % 100);
}

std::string rounded_time(std::chrono::duration<double> span) {
  if (span.count() < 9.95)
    return fmt::format("{:.1f} s", std::max(span.count(), 0.0));
  const auto whole = std::llround(span.count());
  if (whole < 60)
    return fmt::format("{} s", whole);
  return whole < 3600
             ? fmt::format("{} min {:02} s", whole / 60, whole % 60)
             : fmt::format("{} h {:02} min", whole / 3600, whole / 60 % 60);
}

} // namespace troupe::core::cli
