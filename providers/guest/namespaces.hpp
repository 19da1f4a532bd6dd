#pragma once

#include <sys/types.h>

namespace troupe::guest {

/// Forks, as `fork` does, into new mount and PID namespaces in which the
/// current directory is `/workspace` and all else looks as it does on the host.
/// Gives -1, and leaves no child, if the kernel refuses any part of that.
pid_t fork_into_namespaces();

} // namespace troupe::guest
