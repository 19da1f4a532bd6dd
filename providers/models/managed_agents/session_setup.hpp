#pragma once

// What a new session is told.

#include "messages/interfaces/hosted_loops.hpp"
#include "providers/models/owned_request.hpp"

namespace troupe::core::anthropic {

/// The model, the system prompt and the tools, as the service names them.
value persona(const owned_request& asked, const std::string& model_name,
              const std::optional<service_toolset>& own);

/// The prompt. A session cannot be given a past, so any turns before it (what
/// the agent remembers) or after it (a resumed step's) are quoted round it.
std::string first_message(const owned_request& asked, bool has_own_tools);

} // namespace troupe::core::anthropic
