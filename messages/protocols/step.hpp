#pragma once

// The messages to and from a step actor.

#include "messages/protocols/model_gate.hpp"
#include "messages/protocols/sandbox.hpp"
#include "messages/values/context.hpp"

namespace troupe::core {

/// A step's one answer to its parent. By then, all the work that the step
/// started has ended.
struct step_done {
  std::size_t slot = 0;
  step_outcome outcome;
};

using step_parent = compat::receiver<step_done>;

/// Starts a step, and is sent once. The step answers even if it throws or is
/// killed.
struct start_step {
  step_context context;
  std::string path;
  step_parent parent;
  std::size_t slot = 0; ///< Comes back in `step_done`.
};

/// Makes the step cancel its work. The step answers as cancelled, unless it
/// already had an outcome.
struct stop_step {};

/// Brings a step's continuation back to the step's actor, from a timer, an
/// approver or another thread.
struct continue_step {
  std::function<void()> next;
  std::uint32_t wait = 0; ///< The number of the wait that this ends, or 0.
};

/// From a token of `step_actor::hold_answer`: its last copy has gone.
struct hold_released {};

/// The interface of every kind of step, including the answers to the step's own
/// requests.
using step_handle =
    compat::receiver<start_step, stop_step, continue_step, hold_released,
                     step_done, call_answered, model_answered>;

} // namespace troupe::core
