#pragma once

#include "messages/protocols/model_gate.hpp"
#include "messages/protocols/sandbox.hpp"
#include "messages/values/context.hpp"

namespace troupe::core {

/// A step's one answer. By then, all that it started has ended.
struct step_done {
  std::size_t slot = 0;
  step_outcome outcome;
};

using step_parent = compat::receiver<step_done>;

/// Sent once. The step answers even if it throws or is killed.
struct start_step {
  step_context context;
  std::string path;
  step_parent parent;
  std::size_t slot = 0; ///< Returned with the answer.
};

/// The step withdraws its work, and answers as cancelled unless it had ended.
struct stop_step {};

/// A step's own continuation, back from a timer, a person or another thread.
struct continue_step {
  std::function<void()> next;
  std::uint32_t wait = 0; ///< The number of the wait that this ends, or 0.
};

/// From a token of `step_actor::hold_answer`: its last copy has gone.
struct hold_released {};

/// What every kind of step speaks, with the answers to what it may ask.
using step_handle =
    compat::receiver<start_step, stop_step, continue_step, hold_released,
                     step_done, call_answered, model_answered>;

} // namespace troupe::core
