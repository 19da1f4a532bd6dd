#pragma once

#include "messages/protocols/caf_version.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// The duty to answer one request, carried inside the request's message.
///
/// troupe makes requests with plain sends, and CAF silently destroys a plain
/// message that is sent to a dead actor or left in its mailbox. A promise that
/// is destroyed unkept sends `Answer::unanswered(id)`. So a client never waits
/// for a dead actor, and needs neither a monitor nor a timeout.
template <class Answer>
class reply_promise {
public:
  using client_handle = compat::receiver<Answer>;

  /// An empty promise, for a request that wants no answer.
  reply_promise() = default;

  reply_promise(client_handle client, request_id id)
      : client_(std::move(client)), id_(id) {}

  /// CAF requires that messages can be copied, although it copies none of
  /// troupe's. A copy is empty, so that no request is answered twice.
  reply_promise(const reply_promise&) {}

  reply_promise(reply_promise&& other) noexcept
      : client_(other.take_client()), id_(other.id_) {}

  reply_promise& operator=(reply_promise other) noexcept {
    std::swap(client_, other.client_);
    std::swap(id_, other.id_);
    return *this;
  }

  ~reply_promise() {
    if (client_)
      compat::post(client_, Answer::unanswered(id_));
  }

  /// Empties the promise. The caller must then answer the client, unless the
  /// handle is null.
  client_handle take_client() { return std::exchange(client_, nullptr); }

private:
  client_handle client_;
  request_id id_ = 0;
};

} // namespace troupe::core
