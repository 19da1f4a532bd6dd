#pragma once

#include "providers/io/descriptor.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// A running watchdog, and the host's ends of its four pipes.
struct watchdog_process {
  pid_t id = -1;
  descriptor requests;
  descriptor responses;
  descriptor stderr_pipe;
  descriptor parent_pipe;
  descriptor lease; ///< The lease's pipe, if there is a lease.
};

/// Copies the guest program into memory for the first watchdog. That is a third
/// of a local sandbox's start, and can be done while a run is being planned.
void copy_guest_ahead();

/// Starts the watchdog, and then makes the folders and files that the plan asks
/// for and adds them to `watchdog_config.discard`. The caller must send that
/// config to the watchdog. If the caller dies first, the watchdog deletes what
/// was made.
result<watchdog_process> start_watchdog(launch_plan& plan);

/// Does the same, and also takes the sandbox's lease.
result<watchdog_process>
start_watchdog(launch_plan& plan, const lease_files& files, const lease& terms);

} // namespace troupe::core
