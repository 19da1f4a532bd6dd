#pragma once

// Removes a sandbox by what its lease says, whoever holds the lease. Everything
// here blocks.

#include "providers/io/environment.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// Kills this machine's processes whose `TROUPE_SANDBOX` names the sandbox.
/// Returns true if there were any.
bool kill_processes_of(const std::string& sandbox);

using remover = result<void> (*)(const lease&, const environment&);

/// Removes a sandbox that no hosted service runs, by the lease's `remove`
/// command or else by killing its processes.
result<void> remove_unlabelled(const lease& terms,
                               const environment& variables);

/// Calls `remove` with the variables as they were when the lease was taken, and
/// then deletes the leftovers.
result<void> remove_by_force(const lease& terms, const environment& host,
                             remover remove = remove_unlabelled);

} // namespace troupe::core
