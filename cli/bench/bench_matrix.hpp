#pragma once

#include <optional>

#include "cli/bench/bench_case.hpp"
#include "messages/values/result.hpp"

namespace troupe::core::cli {

/// What `troupe bench` is asked to measure, as it was typed.
struct bench_matrix {
  std::vector<std::string> mixes;
  std::vector<std::string> beside;
  std::optional<std::string> sizes;
  std::optional<std::string> in_flight;
  double seconds = 1;
  double rate = 0;
};

/// Makes a case of each mix, at each size, with each number of calls in flight.
result<std::vector<bench_case>> cases_of(const bench_matrix& asked);

/// Writes a size as `--size` takes it, such as `512`, `64K` or `1M`.
std::string size_name(std::size_t bytes);

} // namespace troupe::core::cli
