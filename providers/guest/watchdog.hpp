#pragma once

#include <string>

namespace troupe::core::guest {

/// The parent, on the host, of whatever carries a guest. It outlives its owner,
/// so a release and a `kill -9` take the same path: the lifeline closes, the
/// guest is given time to leave, and what is left is removed by force. Gives
/// the exit status. A tool server is kept in the same way.
int run_watchdog();

/// The same on the far side of a connection. `scratch` holds this very program,
/// and is deleted at the end; `workdir` is too, only if it is inside that.
int run_remote_watchdog(const std::string& scratch, const std::string& workdir);

} // namespace troupe::core::guest
