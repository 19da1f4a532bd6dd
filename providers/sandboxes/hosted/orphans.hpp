#pragma once

// Hosted sandboxes, from outside their runs. All of it blocks.

#include <stop_token>

#include "providers/io/environment.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core::hosted {

/// Removes whatever has the lease's label. `host` has the lease's variables.
result<void> remove_leased(const lease& terms, const environment& host);

struct inventory {
  std::vector<found_lease> sandboxes;
  std::vector<std::string> warnings; ///< About services that were not heard.
};

/// The leases, and then as strays this state folder's sandboxes that have none.
/// Only services that it has used, and whose credentials are set, are asked.
inventory take_inventory(const std::filesystem::path& leases,
                         const environment& host,
                         const std::stop_token& stop = {});

} // namespace troupe::core::hosted
