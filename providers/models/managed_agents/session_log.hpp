#pragma once

#include <unordered_set>

#include "messages/interfaces/model.hpp"

namespace troupe::core::anthropic {

/// What a session's events say, cut into the turns of a model, and what is
/// still to be sent to it. An event may be taken twice, as it is from the
/// history after a stream has dropped. It does no I/O.
class session_log {
public:
  /// False if it was known already.
  bool take(const value& event);

  /// The first message, or one that sets the session going after a failure.
  void say(std::string text);

  /// Allows a call of the service's own tools, or gives another its result.
  void answer(const chat_message& result);

  /// The events that the service is not known to have.
  value unsent() const;
  void mark_sent(const value& events);

  /// Whether there are calls to run, though the service has not gone idle. It
  /// may never, or there may be more calls to come.
  bool has_calls_ready() const;

  /// Nothing while the turn goes on. With `hurry`, it ends at any ready call.
  std::optional<model_result> end_of_turn(bool hurry);

  /// Ends the turn with a failure that still pays for what was used.
  model_result failure(error why);

  /// Set once the session can go no further.
  const std::optional<std::string>& breakage() const { return breakage_; }

private:
  struct known_call {
    tool_call call;
    bool is_theirs = false;
    bool may_run = false;
    bool needs_confirming = false;
    bool was_handed_over = false;
    std::optional<value> result;
  };

  void take_call(const value& event, bool is_theirs);
  void take_idle(const value& event);
  void take_error(const value& reported);
  void take_own(const value& event);
  model_result stopped_for(const std::string& reason);

  std::unordered_set<std::string> seen_;
  std::vector<known_call> open_calls_;
  std::optional<std::string> unsent_message_;
  std::size_t messages_sent_ = 0;
  std::size_t messages_seen_ = 0;
  model_reply reply_;
  bool is_thinking_ = false;
  std::optional<std::string> idle_reason_;
  error last_error_;
  std::optional<std::string> breakage_;
};

} // namespace troupe::core::anthropic
