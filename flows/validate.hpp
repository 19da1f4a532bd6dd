#pragma once

#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"

namespace troupe::core {

/// Every problem that can be seen without running the flow. The loader and the
/// runtime both call this, so a flow built in C++ is checked like a file.
diagnostics validate(const flow& flow, const catalogue& catalogue);

/// The problems of one `run_on` or `compute`, whether or not a step uses it.
void validate(const placement_request& asked, const catalogue& catalogue,
              diagnostics& problems);

/// The problems of an agent's `run_on`, if it has one.
void validate_hosted(const agent& who, const loop_service_traits& service,
                     diagnostics& problems);

} // namespace troupe::core
