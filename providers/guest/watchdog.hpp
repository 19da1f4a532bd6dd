#pragma once

#include <string>

namespace troupe::core::guest {

/// Runs the watchdog: the parent, on the host, of whatever carries a guest or
/// of a tool server. The watchdog outlives its owner, so a release and a `kill
/// -9` take the same path: the parent pipe closes, the guest is given time to
/// exit, and what is left is removed by force. Returns the exit status.
int run_watchdog();

/// Runs the watchdog on the far side of a connection. `scratch` holds this very
/// program, and is deleted at the end. `workdir` is deleted only if it lies
/// inside `scratch`.
int run_remote_watchdog(const std::string& scratch, const std::string& workdir);

} // namespace troupe::core::guest
