#pragma once

namespace troupe::guest {

/// The parent, on the host, of whatever carries a guest. It outlives its owner,
/// so a release and a `kill -9` take the same path: the lifeline closes, the
/// guest is given time to leave, and what is left is removed by force. Gives
/// the exit status.
int keep();

} // namespace troupe::guest
