#pragma once

// What `ps`, `stop` and `gc` share.

#include "providers/io/environment.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core::cli {

/// Finds every sandbox that has a lease, and every hosted sandbox that has lost
/// its lease. Prints the search's warnings.
std::vector<found_lease> find_sandboxes(const environment& host);

/// Prints that a sandbox was removed, with a warning if only its lease was.
void print_removed(const char* verb, const found_lease& gone);

} // namespace troupe::core::cli
