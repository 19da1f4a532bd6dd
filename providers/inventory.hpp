#pragma once

// What `troupe ps`, `gc` and `doctor` know about the sandboxes that may exist.

#include <stop_token>

#include "providers/io/environment.hpp"
#include "providers/state/leases.hpp"

namespace troupe::core {

struct inventory {
  std::vector<found_lease> sandboxes;
  std::vector<std::string>
      warnings; ///< One for each service that did not answer.
};

/// Lists the leases and then, as orphans, the state folder's hosted sandboxes
/// and sessions that have no lease. It blocks. A service is asked only if the
/// state folder has used it and its credentials are set.
inventory take_inventory(const std::filesystem::path& leases,
                         const environment& host,
                         const std::stop_token& stop = {});

} // namespace troupe::core
