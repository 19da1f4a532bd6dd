#pragma once

#include <stop_token>

#include "messages/values/result.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core::io {

/// Looks in the `PATH` of `variables`, which may not be this process's.
std::optional<std::string> find_on_path(std::string_view program,
                                        const environment& variables);

/// Runs a program and returns its standard output. Blocks for up to 20 s, or
/// until `stop`. If the program exits with an error, the failure is `transient`
/// and quotes what the program printed.
result<std::string> run_to_its_end(const std::vector<std::string>& command,
                                   const environment& variables,
                                   const std::stop_token& stop = {});

} // namespace troupe::core::io
