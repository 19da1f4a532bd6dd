#pragma once

#include "actors/base/gate_slot.hpp"

namespace troupe::core {

/// Starts the model gate of one endpoint. While the slot is held, a gate that
/// dies fails its requests and is replaced. The last gate ends with the slot.
std::shared_ptr<const gate_slot>
start_model_gate(caf::actor_system& system, std::shared_ptr<executor> executor,
                 std::size_t most_in_flight);

} // namespace troupe::core
