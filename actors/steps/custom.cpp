// The step whose actor comes from the caller that built the flow.

#include "actors/base/step_factory.hpp"

namespace troupe::core {

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::custom& custom) {
  return custom.factory->spawn(system, std::move(setup));
}

} // namespace troupe::core
