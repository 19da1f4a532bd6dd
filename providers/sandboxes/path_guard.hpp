#pragma once

#include <optional>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core {

/// Finds the first path that a command, or a process's input, names outside the
/// workspace, whose other name is `real_path`. The guard reads words, not
/// meanings: it catches slips, and any command that tries can get round it. It
/// looks at the host's disk.
std::optional<std::string> path_outside(const sandbox_call& call,
                                        std::string_view real_path);

} // namespace troupe::core
