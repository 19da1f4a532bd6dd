#pragma once

#include "messages/interfaces/catalogue.hpp"
#include "messages/interfaces/hosted_loops.hpp"

namespace troupe::core::anthropic {

/// Describes Managed Agents to the loader and the validator.
inline loop_service_traits service_traits() {
  return {.name = std::string{loop_host},
          .vendor = "Anthropic",
          .product = "Managed Agents",
          .base_url_variable = "ANTHROPIC_BASE_URL",
          .key_variable = "ANTHROPIC_API_KEY",
          .model_family = "claude-"};
}

} // namespace troupe::core::anthropic
