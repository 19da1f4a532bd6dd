#pragma once

// The trials of `troupe bench --json`, for a person.

#include "messages/values/value.hpp"

namespace troupe::core::cli {

std::string table_of(const value& cases);

/// Throughput and p99 against calls in flight, as SVG.
std::string plot_of(const value& cases, std::string_view provider);

} // namespace troupe::core::cli
