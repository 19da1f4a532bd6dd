#pragma once

// Builds the agent definition and the first message of a new session.

#include "messages/interfaces/hosted_loops.hpp"
#include "providers/models/owned_request.hpp"

namespace troupe::core::anthropic {

/// The model, the system prompt and the tools, as the service names them.
value persona(const owned_request& asked, const std::string& model_name,
              const std::optional<service_toolset>& own);

/// The step's prompt. A session cannot be given a history, so the turns before
/// the prompt (the agent's memory) and after it (a resumed step's) are quoted
/// round it.
chat_content first_message(const owned_request& asked, bool has_own_tools);

} // namespace troupe::core::anthropic
