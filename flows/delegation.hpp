#pragma once

// The tool with which an agent hands tasks to others, and the steps that carry
// those tasks out.

#include "flows/step.hpp"

namespace troupe::core {

using agent_list = std::vector<std::shared_ptr<const agent>>;

/// Returns the agents that the step's agent may ask, each once. An id that
/// names no agent is a problem.
agent_list delegates_of(const steps::ask& caller, diagnostics& problems);

tool_spec delegate_tool(const agent_list& delegates);

/// Returns a step that asks `who` in a conversation of its own. The step's
/// prompt is the previous output, which the caller sets to the task.
step_ptr delegate_step(const std::shared_ptr<const agent>& who,
                       const steps::ask& caller);

} // namespace troupe::core
