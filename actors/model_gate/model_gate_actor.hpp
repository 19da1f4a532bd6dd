#pragma once

#include "messages/protocols/all.hpp"

namespace troupe::core {

/// The gate of one endpoint. It lives until it is sent an exit message.
model_gate_handle spawn_model_gate(caf::actor_system& system,
                                   std::shared_ptr<executor> executor,
                                   std::size_t most_in_flight);

} // namespace troupe::core
