#pragma once

#include "providers/models/quirks.hpp"
#include "providers/models/reply_reader.hpp"

namespace troupe::core {

/// Everything that decides the body of a request.
struct request_terms {
  const model_choice& choice; ///< The name has no prefix here.
  const owned_request& asked;
  quirks server;
  /// Whether `max_completion_tokens` is the name to try first.
  bool newer_limit_name = false;
};

/// One model API. A format encodes requests and parses replies, and knows
/// nothing of HTTP.
struct wire_format {
  std::string_view name; ///< The value of `llm.api` that selects the format.
  std::string_view path;
  std::string (*encode)(const request_terms& terms);
  /// `asked` must outlive the reader.
  std::unique_ptr<reply_reader> (*read)(const owned_request& asked);
};

std::string chat_request(const request_terms& terms);
std::unique_ptr<reply_reader> chat_reply(const owned_request& asked);

std::string responses_request(const request_terms& terms);
std::unique_ptr<reply_reader> responses_reply(const owned_request& asked);

std::string messages_request(const request_terms& terms);
std::unique_ptr<reply_reader> messages_reply(const owned_request& asked);

inline constexpr wire_format chat_format{"chat", "/chat/completions",
                                         chat_request, chat_reply};
inline constexpr wire_format responses_format{
    "responses", "/responses", responses_request, responses_reply};
inline constexpr wire_format messages_format{"messages", "/messages",
                                             messages_request, messages_reply};

inline constexpr std::array wire_formats{&chat_format, &responses_format,
                                         &messages_format};

} // namespace troupe::core
