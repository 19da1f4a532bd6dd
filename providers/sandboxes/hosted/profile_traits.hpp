#pragma once

// What several vendors use to declare their `provider_traits`.

#include <cmath>
#include <string>
#include <string_view>

#include <fmt/format.h>

namespace troupe::core::hosted {

/// The `protection` text of a service that `company` runs.
inline std::string protection_by(std::string_view company) {
  return fmt::format("This machine is out of their reach. {} can see the "
                     "workspace, the commands and their env.",
                     company);
}

inline bool is_whole(double number) {
  return std::floor(number) == number;
}

} // namespace troupe::core::hosted
