#pragma once

#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// Where a message stands in its conversation, counted from zero.
struct message_place {
  std::size_t number = 0;
  std::size_t last_reply = 0; ///< The number of the model's latest message.
};

/// Returns a message in a form that the server will take. A history is sent
/// again on every turn, so one message that is refused would end it for good.
///
/// The result is never blank, its calls have names and ids that the format
/// allows, and it holds no other model's state and nothing that the server has
/// refused before.
chat_message fit_to_send(chat_message message, message_place place,
                         const wire_format& format, const request_terms& terms);

/// Whether the request, as these terms would encode it, holds any image, or any
/// signed thinking.
bool sends_images(const request_terms& terms);
bool sends_thinking(const request_terms& terms);

} // namespace troupe::core
