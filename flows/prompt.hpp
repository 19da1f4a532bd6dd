#pragma once

// Builds the prompts that a model is sent for one step.

#include "flows/placement_map.hpp"

namespace troupe::core {

/// The agent's role, goal and instructions.
std::string persona_prompt(const agent& who, const step_context& context,
                           const warner& warn);

/// What follows the persona of an agent whose tools work in `folder`.
std::string workspace_prompt(std::string_view folder);

/// What follows that if the agent can write commands. A small model that hears
/// of a shell which it lacks answers with a command instead of using its tools.
std::string commands_prompt(const placement& place);

/// A large value is a part of its own, which every branch that is shown it
/// shares. The model gets the parts as one text.
chat_content user_prompt(const steps::ask& asked, const step_context& context,
                         const warner& warn);

/// What follows the user's prompt. A recording holds none of it, since the
/// recordings of release 0.1.0 must still match.
std::string prompt_addendum(const steps::ask& asked,
                            const step_context& context);

/// Tells a model that has tools how many rounds it has left, counting the one
/// that it is asked for. The notice is empty until the end is near.
std::string rounds_notice(std::size_t left);

} // namespace troupe::core
