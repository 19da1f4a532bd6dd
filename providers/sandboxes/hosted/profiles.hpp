#pragma once

// The list of hosted services. Each profile is defined in its vendor's file.

#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

profile e2b_profile();
profile novita_profile();
profile daytona_profile();
profile flyio_profile();
profile agentcore_profile();
profile modal_profile();
profile tenki_profile();

/// Every hosted service.
const std::vector<profile>& profiles();

/// Returns null if no service has that name.
const profile* profile_named(std::string_view name);

} // namespace troupe::core::hosted
