#pragma once

// The messages to a run's supervisor.

#include "messages/protocols/step.hpp"

namespace troupe::core {

class tool_server;

/// Stops the run's steps. The supervisor still answers only after the sandboxes
/// have been released.
struct cancel_run {};

/// From a step: a warning for the user. Each distinct text becomes one event.
struct warn_user {
  std::string path;
  std::string message;
};

/// From the clock: the steps have had their time to stop.
struct stop_overdue {};

/// How long a `finally` may run once its step has been told to stop.
inline constexpr std::chrono::seconds time_for_finally{10};

/// From a step that has been told to stop: it needs `time_for_finally` more.
struct extend_stop {};

/// From a tool server: the server has stopped completely.
struct server_stopped {
  const tool_server* server = nullptr;
};

/// From the hosted agent loops: all of their sessions have been ended.
struct hosted_sessions_ended {
  sandbox_released report;
};

/// From a forking step: it has spawned a sandbox actor for a branch, and will
/// close it. The supervisor does not answer before that actor's
/// `sandbox_closed`.
struct branch_sandbox_spawned {
  sandbox_handle sandbox;
  std::string item; ///< The name by which users know the branch.
};

/// From `troupe exec`: which sandbox is this branch's, or with no name the
/// run's own?
struct find_sandbox {
  std::string item;
  callback_promise<sandbox_handle> then;
};

using supervisor_handle =
    compat::receiver<cancel_run, warn_user, stop_overdue, step_done,
                     sandbox_closed, abort_run, server_stopped,
                     hosted_sessions_ended, branch_sandbox_spawned, extend_stop,
                     find_sandbox>;

} // namespace troupe::core
