#pragma once

// The traits of the providers that carry the guest. Each function is defined
// beside its provider's launch plan.

#include "messages/interfaces/catalogue.hpp"

namespace troupe::core {

provider_traits local_traits();
provider_traits subprocess_traits();
provider_traits inplace_traits();
provider_traits sandlock_traits();
provider_traits docker_traits();
provider_traits podman_traits();
provider_traits any_container_traits();
provider_traits ssh_traits();
provider_traits kubernetes_traits();
provider_traits remote_traits();

} // namespace troupe::core
