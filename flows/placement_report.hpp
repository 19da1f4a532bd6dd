#pragma once

#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"

namespace troupe::core {

/// Where a valid flow thinks and works, and what it does on the host.
struct placement_report {
  std::string prose;
  value facts; ///< The same, for programs.
};

placement_report where_does_it_run(const flow& flow,
                                   const catalogue& catalogue);

} // namespace troupe::core
