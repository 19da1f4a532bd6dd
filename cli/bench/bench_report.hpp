#pragma once

// Presents the figures of `troupe bench` as a table or a plot.

#include "messages/values/value.hpp"

namespace troupe::core::cli {

std::string table_of(const value& cases);

/// Plots throughput and p99 latency against calls in flight, as SVG.
std::string plot_of(const value& cases, std::string_view provider);

} // namespace troupe::core::cli
