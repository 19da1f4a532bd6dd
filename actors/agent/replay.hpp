#pragma once

// Holding a replayed step to its recording.

#include "actors/base/checkpoints.hpp"

namespace troupe::core {

/// Fails, showing the difference, unless the recorded step had this prompt.
result<void> check_prompt(const checkpoints& checkpoints, const value& prompt);

/// What the model answered on that turn, be it a refusal. Where its calls name
/// the folder that it was told of, they name `workspace` instead.
model_result recorded_reply(const checkpoints& checkpoints, std::size_t turn,
                            const std::string& workspace);

/// A warning, unless the call under that note had this result.
std::optional<std::string> changed_result(const checkpoints& checkpoints,
                                          const std::string& checkpoint,
                                          std::string_view tool,
                                          std::string_view result);

} // namespace troupe::core
