#pragma once

#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"

namespace troupe::core {

/// Where a valid flow thinks and works, and what it does on the host.
struct whereabouts {
  std::string prose;
  value facts; ///< The same, for programs.
};

whereabouts where_does_it_run(const flow& whole, const catalogue& names);

} // namespace troupe::core
