#pragma once

#include "actors/base/run_plan.hpp"

namespace troupe::core {

/// Starts the run. `answer` is called once, on a scheduler thread, after every
/// sandbox has been released; or at once if the supervisor is killed, in which
/// case the sandboxes release themselves.
supervisor_handle spawn_supervisor(caf::actor_system& system,
                                   std::shared_ptr<run_plan> plan,
                                   std::function<void(run_result)> answer);

} // namespace troupe::core
