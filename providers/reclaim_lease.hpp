#pragma once

// Ends a sandbox from outside its run, by its lease. Everything here blocks,
// and any number of processes may do it at once.

#include "providers/io/environment.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// Removes an orphaned sandbox, and then its lease. Returns false if the lease
/// is held after all, or another process has removed it meanwhile.
result<bool> reclaim_orphan(const found_lease& orphan, const environment& host);

/// Asks the lease's holders to release the sandbox, waits, and reclaims what
/// they leave.
result<void> end_sandbox(const found_lease& any, const environment& host);

/// Removes the sandbox by force. The holders are asked only if nothing else can
/// reach the sandbox, as on `ssh`. A lease that has holders is left for them to
/// delete.
result<void> end_at_once(const found_lease& any, const environment& host);

/// Ends a run's sandboxes before the run is resumed. Old commands may still be
/// writing to the workspace, and the new sandboxes take the old names.
result<void> end_sandboxes_of(const std::string& run,
                              const std::filesystem::path& leases,
                              const environment& host);

} // namespace troupe::core
