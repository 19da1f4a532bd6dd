#pragma once

#include <optional>

#include "messages/interfaces/executor.hpp"

namespace troupe::core {

/// An action that waits for a person's approval.
struct approval_request {
  std::string path; ///< The path of the step that asks.
  /// The command, change or description. This text is untrusted.
  std::string subject;
  /// For a write, the new content. `replaces` then names the host's file that
  /// the write would replace, if there is one.
  std::optional<std::string> new_content;
  std::string replaces;
  /// The checkpoint that will hold the result. It tells a step's questions
  /// apart.
  std::string checkpoint;
};

enum class decision : std::uint8_t { yes, no, nobody_to_ask };

/// Decides approval requests, usually by asking a person.
class approver {
public:
  virtual ~approver() = default;

  /// Returns at once. `answer` may run on any thread.
  virtual cancellation ask(approval_request asked,
                           std::function<void(decision)> answer) = 0;
};

} // namespace troupe::core
