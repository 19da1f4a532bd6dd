#pragma once

#include <stop_token>

#include "messages/values/result.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core::io {

/// Blocks for up to 20 s, or until `stop`, and gives the program's standard
/// output. If it exits with an error, that is `transient`, and says what it
/// printed.
result<std::string> run_to_its_end(const std::vector<std::string>& command,
                                   const environment& variables,
                                   const std::stop_token& stop = {});

} // namespace troupe::core::io
