#pragma once

// Finds and removes hosted sandboxes from outside their runs. Everything here
// blocks.

#include <stop_token>

#include "providers/io/environment.hpp"
#include "providers/sandboxes/hosted/vendor.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core::hosted {

/// Removes whatever has the lease's label. `host` has the lease's variables.
result<void> remove_leased(const lease& terms, const environment& host);

/// Whether no lease has the label. An unreadable lease might have any label.
bool lacks_a_lease(const std::string& label,
                   const std::vector<found_lease>& held);

/// The state folder's sandboxes that run on `service` with no lease. A service
/// is asked only if the state folder has used it and its credentials are set.
result<std::vector<listed>>
unleased_sandboxes(const profile& service, const std::filesystem::path& leases,
                   const environment& host, const std::stop_token& stop);

} // namespace troupe::core::hosted
