#pragma once

#include "actors/agent/tool_set.hpp"

namespace troupe::core {

/// Chooses which of an agent's tools its model is told of. A small model does
/// worse with each tool that it has no use for, so `process` and `view_image`
/// are listed only once the conversation gives a cue. Both can be called at any
/// time.
class tool_menu {
public:
  explicit tool_menu(const tool_set& tools);

  /// Looks for cues in a message that is about to be sent.
  void read(const chat_message& message);

  void list_in(std::vector<const tool_spec*>& listed) const;

private:
  const tool_set& tools_;
  bool lists_process_;
  bool lists_view_image_;
};

} // namespace troupe::core
