#pragma once

#include "cli/report/timeline.hpp"

namespace troupe::core::cli {

/// Returns the report as a web page that needs no other file, and may load
/// none.
std::string report_page(const timeline& whole);

} // namespace troupe::core::cli
