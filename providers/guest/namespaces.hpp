#pragma once

#include <string>

#include <sys/types.h>

#include "providers/guest/watchdog_config.hpp"

namespace troupe::core::guest {

/// Forks into new mount and PID namespaces, in which the current directory is
/// `/workspace` and all else looks as it does on the host. Returns as `fork`
/// does: -1, with no child left, if the kernel refuses any part. If
/// `private_tmp` names a folder, that folder becomes `/tmp`, and only the
/// host's system folders appear.
pid_t fork_into_namespaces(const std::string& private_tmp,
                           const std::vector<wire::overlay_mount>& overlays);

/// Gives a process that `fork_into_namespaces` made a network with only a
/// loopback. Returns false if the kernel refuses.
bool enter_own_network();

} // namespace troupe::core::guest
