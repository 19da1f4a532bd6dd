#pragma once

// Builds the prompts that a model is sent for one step.

#include "flows/step.hpp"

namespace troupe::core {

/// `workspace` is the folder in which the agent's tools work, or empty if the
/// agent has no tools there.
std::string system_prompt(const agent& who, const step_context& context,
                          std::string_view workspace, const warner& warn);

std::string user_prompt(const steps::ask& asked, const step_context& context,
                        const warner& warn);

} // namespace troupe::core
