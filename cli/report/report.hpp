#pragma once

#include "providers/io/environment.hpp"

namespace troupe::core::cli {

/// Writes a run, or `last`, as one web page: to `output`, where `-` is standard
/// output, or else to a file named after the run. Gives the exit status.
int write_report(const std::string& run,
                 const std::optional<std::string>& output,
                 const environment& host);

} // namespace troupe::core::cli
