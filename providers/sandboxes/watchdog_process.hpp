#pragma once

#include "providers/io/descriptor.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// A running keeper, and the host's ends of its four pipes.
struct watchdog_process {
  pid_t id = -1;
  descriptor requests;
  descriptor responses;
  descriptor stderr_pipe;
  descriptor parent_pipe;
  descriptor lease; ///< The pipe to hold, if it was given a lease.
};

/// Starts the keeper, and then makes the folders and files that the plan asks
/// for, which it adds to what its orders discard. The caller sends it those
/// orders. If the caller dies first, the keeper deletes what was made.
result<watchdog_process> start_watchdog(launch_plan& plan);

/// The same, and one of those files is the lease.
result<watchdog_process>
start_watchdog(launch_plan& plan, const lease_files& files, const lease& terms);

} // namespace troupe::core
