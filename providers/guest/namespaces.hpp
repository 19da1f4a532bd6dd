#pragma once

#include <string>

#include <sys/types.h>

namespace troupe::core::guest {

/// Forks, as `fork` does, into new mount and PID namespaces in which the
/// current directory is `/workspace` and all else looks as it does on the host.
/// Gives -1, and leaves no child, if the kernel refuses any part of that.
/// If `private_tmp` names a folder, that is `/tmp`, and of the host only the
/// system folders appear.
pid_t fork_into_namespaces(const std::string& private_tmp);

} // namespace troupe::core::guest
