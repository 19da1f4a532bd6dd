#pragma once

#include <unordered_set>

#include "messages/interfaces/model.hpp"

namespace troupe::core::anthropic {

/// Cuts a session's events into the turns of a model, and tracks what is still
/// to be sent to the session. An event may be taken twice, as happens when the
/// history is read after a stream has dropped. The log does no I/O.
class session_log {
public:
  /// Returns false if the event was known already.
  bool take(const value& event);

  /// Queues a user message: the first, or one that restarts the session after a
  /// failure.
  void queue_message(chat_content content);

  /// Queues the answer to a call: a confirmation for one of the service's own
  /// tools, or else the result.
  void answer(const chat_message& result);

  /// The events that the service is not known to have.
  value unsent() const;
  void mark_sent(const value& events);

  /// Whether there are calls to run, though the service has not gone idle. The
  /// service may never go idle, or it may have more calls to make.
  bool has_calls_ready() const;

  /// The turn's reply, or nothing while the turn goes on. With `hurry`, the
  /// turn ends as soon as any call is ready.
  std::optional<model_result> end_of_turn(bool hurry);

  /// Ends the turn with a failure that still reports the tokens used.
  model_result failure(error why);

  /// Why the session can go no further, once that is so.
  const std::optional<std::string>& breakage() const { return breakage_; }

private:
  struct known_call {
    tool_call call;
    bool is_service_tool = false;
    bool may_run = false;
    bool needs_confirming = false;
    bool was_handed_over = false;
    std::optional<value> result;
  };

  void take_call(const value& event, bool is_service_tool);
  void take_idle(const value& event);
  void take_error(const value& reported);
  void take_client_event(const value& event);
  model_result stopped_for(const std::string& reason);

  std::unordered_set<std::string> seen_;
  std::vector<known_call> open_calls_;
  std::optional<chat_content> unsent_message_;
  std::size_t messages_sent_ = 0;
  std::size_t messages_seen_ = 0;
  model_reply reply_;
  bool is_thinking_ = false;
  std::optional<std::string> idle_reason_;
  error last_error_;
  std::optional<std::string> breakage_;
};

} // namespace troupe::core::anthropic
