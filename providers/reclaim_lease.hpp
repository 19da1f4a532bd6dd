#pragma once

// Ending a sandbox from outside its run, by its lease. All of it blocks, and
// any number of processes may do it at once.

#include "providers/io/environment.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// Removes a sandbox that nobody holds, and then its lease. False if it is held
/// after all, or another has removed it meanwhile.
result<bool> reclaim_stray(const found_lease& stray, const environment& host);

/// Asks its holders to release it, waits, and reclaims what they leave.
result<void> end_sandbox(const found_lease& any, const environment& host);

/// Asks only if nothing else can reach the sandbox, as on `ssh`. If it has
/// holders, its lease is theirs to delete.
result<void> end_at_once(const found_lease& any, const environment& host);

/// Before a run is resumed: its old commands may still be writing to the
/// workspace, and its new sandboxes take the old names.
result<void> end_sandboxes_of(const std::string& run,
                              const std::filesystem::path& leases,
                              const environment& host);

} // namespace troupe::core
