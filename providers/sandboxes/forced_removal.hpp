#pragma once

// Removing a sandbox by what its lease says, whoever holds that. All of it
// blocks.

#include "providers/io/environment.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

/// Kills this machine's processes that bear its mark. True if there were any.
bool kill_processes_of(const std::string& sandbox);

using remover = result<void> (*)(const lease&, const environment&);

/// For a sandbox of no hosted service: runs its `remove` command, or else ends
/// its processes.
result<void> remove_unlabelled(const lease& terms,
                               const environment& variables);

/// Calls `remove` with the variables as they were when the lease was taken, and
/// then deletes the leftovers.
result<void> remove_by_force(const lease& terms, const environment& host,
                             remover remove = remove_unlabelled);

} // namespace troupe::core
