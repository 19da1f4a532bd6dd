#pragma once

// A conversation. The guest includes this header, and has no JSON values.

#include <cstdint>
#include <string>
#include <vector>

namespace troupe::core {

struct tool_call {
  std::string id;
  std::string name;
  std::string arguments; ///< As the model wrote them, so perhaps not JSON.
};

enum class speaker : std::uint8_t { system, user, assistant, tool };

/// `Text` is a shared value on the host, and a string in a sandbox.
template <class Text>
struct basic_message {
  speaker from = speaker::user;
  Text text;
  std::vector<tool_call> calls; ///< Of an assistant.
  std::string answers;          ///< Of a tool: the id of the call.
  bool failed = false;          ///< Of a tool.
  Text provider_state;          ///< Of an assistant: see `model_reply`.
};

} // namespace troupe::core
