#pragma once

#include "providers/io/descriptor.hpp"
#include "providers/sandboxes/launch.hpp"

namespace troupe::core {

/// A running keeper, and the host's ends of its four pipes.
struct keeper_process {
  pid_t id = -1;
  descriptor requests;
  descriptor responses;
  descriptor complaints;
  descriptor lifeline;
};

/// Makes the folders and files that the plan asks for, adds them to what its
/// orders discard, and starts the keeper. The caller sends it those orders.
result<keeper_process> start_keeper(launch_plan& plan,
                                    const descriptor& lease = {});

} // namespace troupe::core
