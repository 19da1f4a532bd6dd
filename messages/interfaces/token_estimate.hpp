#pragma once

// Rough counts of tokens, for use before a server has given the true ones.

#include "messages/interfaces/model.hpp"

namespace troupe::core {

inline constexpr std::uint64_t bytes_in_a_token = 4;

/// Servers scale a picture down, so its bytes say little. This is about what a
/// large one costs.
inline constexpr std::uint64_t tokens_of_an_image = 1600;

inline std::uint64_t tokens_in(std::size_t bytes,
                               const std::vector<tool_call>& calls = {}) {
  for (const auto& call : calls)
    bytes += call.name.size() + call.arguments.size();
  return bytes / bytes_in_a_token + 1;
}

inline std::uint64_t tokens_in(const chat_message& message) {
  auto tokens = tokens_in(text_size(message.content), message.calls);
  for (const auto& part : message.content.parts())
    tokens += is_image(part) ? tokens_of_an_image : 0;
  return tokens;
}

inline std::uint64_t tokens_in(const tool_spec& offered) {
  constexpr std::uint64_t tokens_of_a_schema = 60;
  return tokens_in(offered.description.size()) + tokens_of_a_schema;
}

/// A model that prepares its requests has counted as it went.
inline std::uint64_t tokens_in(const model_request& request) {
  if (request.prepared)
    return request.prepared->tokens;
  std::uint64_t tokens = 0;
  for (const auto& message : request.messages)
    tokens += tokens_in(message);
  for (const auto* offered : request.tools)
    tokens += tokens_in(*offered);
  return tokens;
}

} // namespace troupe::core
