#pragma once

#include "providers/hosted/vendor.hpp"

namespace troupe::core::hosted {

/// Every hosted service.
const std::vector<profile>& profiles();

/// Null if there is none of that name.
const profile* profile_named(std::string_view name);

} // namespace troupe::core::hosted
