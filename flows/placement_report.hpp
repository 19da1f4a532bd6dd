#pragma once

#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"

namespace troupe::core {

/// The answer of `troupe where`: where a valid flow's agents and tools run, and
/// what the flow does on the host.
struct placement_report {
  std::string prose;
  value facts; ///< The same facts, for programs.
};

placement_report where_does_it_run(const flow& flow,
                                   const catalogue& catalogue);

} // namespace troupe::core
