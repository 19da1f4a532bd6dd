#pragma once

#include "flows/step.hpp"
#include "messages/interfaces/clients.hpp"

namespace troupe::core {

/// The one step of `troupe mcp` and `troupe serve`. The step passes the calls
/// of `clients` to the run's sandbox until the clients have gone.
steps::custom serve_step(std::shared_ptr<sandbox_clients> clients);

} // namespace troupe::core
