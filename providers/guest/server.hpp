#pragma once

#include <cstdint>

namespace troupe::guest {

/// How the current directory, which is the workspace, comes to be `/workspace`.
enum class setting : std::uint8_t {
  container,  ///< Mounted. Files are handed back to the host's user at the end.
  namespaces, ///< Mounted.
  bare,       ///< Rewritten in paths and in the text of commands.
};

/// Serves calls on standard input and output until either closes, then kills
/// every process that it started. Gives the exit status.
int serve(setting where);

} // namespace troupe::guest
