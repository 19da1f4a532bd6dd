#pragma once

#include <optional>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core {

/// The first path that a command names outside the workspace, which is also
/// known as `real_path`. It reads words, not meanings: a guard rail against
/// slips, which any command that tries can get round.
std::optional<std::string> path_outside(const run_command& command,
                                        std::string_view real_path);

} // namespace troupe::core
