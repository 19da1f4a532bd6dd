#pragma once

#include <optional>

#include "messages/interfaces/executor.hpp"

namespace troupe::core {

struct approval_request {
  std::string path;    ///< Of the step that asks.
  std::string subject; ///< Untrusted text: a command, a change, a description.
  /// For a write: the content, and the host's file that it would replace, if
  /// any.
  std::optional<std::string> new_content;
  std::string replaces;
};

enum class decision : std::uint8_t { yes, no, nobody_to_ask };

class approver {
public:
  virtual ~approver() = default;

  /// Returns at once. `answer` may run on any thread.
  virtual cancellation ask(approval_request asked,
                           std::function<void(decision)> answer) = 0;
};

} // namespace troupe::core
