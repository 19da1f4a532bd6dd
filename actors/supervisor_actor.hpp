#pragma once

#include "actors/base/run_plan.hpp"

namespace troupe::core {

/// Spawns a run's supervisor, which starts the run. `answer` is called once, on
/// a scheduler thread, after every sandbox has been released. If the supervisor
/// is killed, `answer` is called at once and the sandboxes release themselves.
supervisor_handle spawn_supervisor(caf::actor_system& system,
                                   std::shared_ptr<run_plan> plan,
                                   std::function<void(run_result)> answer);

} // namespace troupe::core
