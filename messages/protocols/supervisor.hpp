#pragma once

#include "messages/protocols/step.hpp"

namespace troupe::core {

class tool_server;

/// Stops the steps. The run still answers only after its sandboxes are gone.
struct cancel_run {};

/// From a step. Each distinct message becomes one event.
struct warn_user {
  std::string path;
  std::string message;
};

/// From the clock: the steps have had their time to stop.
struct stop_overdue {};

/// From a tool server: nothing of it is left.
struct server_stopped {
  const tool_server* server = nullptr;
};

/// From the hosted agent loops: all of their sessions have been ended.
struct hosted_sessions_ended {
  sandbox_released report;
};

/// From a step that has made a sandbox for a branch, and will close it. The run
/// does not answer before one more `sandbox_closed`.
struct branch_opened {
  caf::actor_id sandbox = 0;
};

using supervisor_handle =
    compat::receiver<cancel_run, warn_user, stop_overdue, step_done,
                     sandbox_closed, abort_run, server_stopped,
                     hosted_sessions_ended, branch_opened>;

} // namespace troupe::core
