#pragma once

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// Spawns the actor of a `steps::custom`. A flow knows this type only by name,
/// which keeps CAF out of flows.
struct step_factory {
  std::function<step_handle(caf::actor_system&, step_setup)> spawn;
};

/// `Actor` is constructed with a pointer to the factory's `settings`, which the
/// flow keeps alive while the step runs.
template <class Actor, class Settings>
std::shared_ptr<const step_factory> factory_of(Settings settings) {
  return std::make_shared<const step_factory>(step_factory{
      [settings = std::move(settings)](caf::actor_system& system,
                                       step_setup setup) -> step_handle {
        return system.spawn<Actor, caf::lazy_init>(std::move(setup), &settings);
      }});
}

} // namespace troupe::core
