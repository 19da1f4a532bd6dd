#pragma once

// Fetches the files that go with an agent's prompt. Each function calls `then`
// unless it fails the step, and may do so before it returns.

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// Reads the step's `images`: from the journal, else from the launch directory,
/// else from the workspace.
void fetch_step_images(step_actor& step,
                       std::function<void(std::vector<chat_part>)> then);

/// Reads the file that `sandbox.instructions` names, as the end of the system
/// prompt. The text is empty if there is no such setting or file.
void fetch_instructions(step_actor& step,
                        std::function<void(std::string)> then);

} // namespace troupe::core
