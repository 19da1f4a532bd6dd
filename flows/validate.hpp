#pragma once

// The validator. It knows providers only through their traits in the catalogue.

#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"

namespace troupe::core {

/// Finds every problem that can be seen without running the flow. The loader
/// and the runtime both call this function, so a flow built in C++ is checked
/// like a file.
diagnostics validate(const flow& flow, const catalogue& catalogue);

/// Checks one `run_on` or `compute`, whether or not a step uses it.
void validate(const placement_request& asked, const catalogue& catalogue,
              diagnostics& problems);

/// Checks an agent whose `run_on` names the loop service.
void validate_hosted(const agent& who, const loop_service_traits& service,
                     diagnostics& problems);

} // namespace troupe::core
