#pragma once

#include "messages/values/model.hpp"
#include "providers/models/server_events.hpp"

namespace troupe {

/// Assembles one chat completion, whether streamed or sent whole.
class chat_reply {
public:
  /// `turn` makes the ids that we invent unique in the conversation.
  explicit chat_reply(std::size_t turn);
  chat_reply(const chat_reply&) = delete;
  chat_reply& operator=(const chat_reply&) = delete;

  void feed(std::string_view bytes);

  /// The server has said that nothing follows, or has reported an error.
  bool ended() const { return done_ || failure_; }

  /// A reply that was cut short is a transient failure, never a short success.
  result<model_reply> finish();

private:
  struct open_call {
    tool_call call;
    value index;
  };

  void take_chunk(std::string_view data);
  void take_message(const value& message);
  void take_call(const value& piece);

  std::size_t turn_;
  server_events events_;
  /// Until its first visible character, a reply could be either form.
  enum class form : std::uint8_t { unknown, stream, whole } form_{};
  std::string whole_;
  model_reply reply_;
  std::vector<open_call> calls_;
  std::string finish_reason_;
  std::string start_; ///< To quote, if it is not a reply at all.
  bool is_a_completion_ = false;
  bool done_ = false;
  std::optional<error> failure_;
};

/// Whether asking again could help, after this status and this error body.
fault classify_error(long status, const value& body);

/// The server's own words, from any of the shapes that error bodies take.
std::string error_words(const value& body);

} // namespace troupe
