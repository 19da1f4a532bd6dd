#pragma once

// Compares a replayed step with its recording, and reads the recorded replies.
// A diff needs libgit2, which is loaded on first use, so each diff is made in
// offloaded work.

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// Records the step's prompt or compares it with the recording, as the run
/// requires. Calls `then` at once, unless the step fails with a diff.
void check_prompt(step_actor& step, const shared_value& persona,
                  const chat_content& prompt,
                  const std::function<void()>& then);

/// Records the folder that the model is told of, if a replay will need it.
void record_workspace(step_actor& step, const std::string& workspace);

/// The model's reply or refusal on `turn`. Where the reply's calls name the
/// recorded run's workspace, they are changed to name `workspace`.
model_result recorded_reply(const checkpoints& checkpoints, std::size_t turn,
                            const std::string& workspace);

/// The call recorded under `checkpoint`, if its result was not `result`.
/// Otherwise null.
shared_value changed_call(const checkpoints& checkpoints,
                          const std::string& checkpoint, std::string_view tool,
                          std::string_view result);

/// Warns with a diff between the `recorded` call's result and the new one, and
/// then calls `then`.
void warn_of_changed_result(step_actor& step, std::string_view tool,
                            shared_value recorded, shared_value result,
                            std::function<void()> then);

} // namespace troupe::core
