#pragma once

#include "providers/models/json_writer.hpp"
#include "providers/models/quirks.hpp"
#include "providers/models/reply_reader.hpp"

namespace troupe::core {

class encoding_cache;

/// What a server has refused of one conversation. Each is a number of leading
/// messages, which go without it from then on.
struct alignas(8) omissions {
  std::uint32_t images = 0;
  std::uint32_t thinking = 0;

  bool operator==(const omissions&) const = default;
};

/// Everything that decides the body of a request.
struct request_terms {
  const model_choice& choice; ///< The name has no prefix here.
  const owned_request& asked;
  quirks server;
  /// Whether `max_completion_tokens` is the name to try first.
  bool newer_limit_name = false;
  omissions left_out;
  encoding_cache* cache = nullptr; ///< Needed only to encode.
};

/// The speaker of the last message that was written, not counting the system's.
using last_speaker = std::optional<speaker>;

/// Writes the parts of a body, in the order in which they are listed. They are
/// apart so that each can be kept for as long as it holds.
struct request_encoder {
  value (*settings)(const request_terms& terms);
  void (*write_tools)(json_writer& out, const std::vector<tool_spec>& tools);
  /// Writes the system text, and opens the list of messages.
  void (*write_opening)(json_writer& out, const request_terms& terms);
  /// None of the messages is the system's, and `fit_to_send` has passed each.
  void (*write_turns)(json_writer& out, std::span<const chat_message> messages,
                      last_speaker last, const request_terms& terms);
  void (*write_ending)(json_writer& out, last_speaker last,
                       const request_terms& terms);
};

/// One model API. A format encodes requests and parses replies, and knows
/// nothing of HTTP.
struct wire_format {
  std::string_view name; ///< The value of `llm.api` that selects the format.
  std::string_view path;
  const request_encoder* encoder;
  /// `asked` must outlive the reader.
  std::unique_ptr<reply_reader> (*read)(const owned_request& asked);
};

extern const request_encoder chat_request;
std::unique_ptr<reply_reader> chat_reply(const owned_request& asked);

extern const request_encoder responses_request;
std::unique_ptr<reply_reader> responses_reply(const owned_request& asked);

extern const request_encoder messages_request;
std::unique_ptr<reply_reader> messages_reply(const owned_request& asked);

inline constexpr wire_format chat_format{"chat", "/chat/completions",
                                         &chat_request, chat_reply};
inline constexpr wire_format responses_format{
    "responses", "/responses", &responses_request, responses_reply};
inline constexpr wire_format messages_format{"messages", "/messages",
                                             &messages_request, messages_reply};

inline constexpr std::array wire_formats{&chat_format, &responses_format,
                                         &messages_format};

} // namespace troupe::core
