#pragma once

#include "messages/values/content_digest.hpp"
#include "messages/values/event.hpp"
#include "messages/values/history.hpp"

namespace troupe::core {

/// The request that an agent's model gets, which grows from turn to turn:
///
///   system | earlier exchanges | prompt | this step's turns
///
/// A step hands its transcript on through the history, so that the agent's next
/// step builds, encodes and digests only what is new.
class transcript {
public:
  /// Starts a step's conversation with the system message and, unless `agent`
  /// is null, that agent's earlier exchanges.
  static std::shared_ptr<transcript>
  open(const history& earlier, const void* agent, chat_content system);

  /// Its messages may be changed only through this class.
  model_request request;

  void add(chat_message message);

  /// Adds text to the latest message, which must not have been sent yet.
  void add_notice(std::string text);

  /// The bytes that have been added since `catch_up`.
  std::size_t unread_bytes() const { return unread_bytes_; }

  /// Readies the messages for sending, and if asked digests the new ones.
  void catch_up(bool digests);

  /// Adds the messages to a request's digest. They count as they were added, so
  /// the digest does not depend on whether a server found them too long.
  void add_to(content_hasher& hasher) const {
    hasher.add(system_digest_).add(chain_);
  }

  /// Makes a conversation that did not fit about half as long.
  events::context_shortened shorten();

  /// How many of the agent's oldest exchanges are no longer sent.
  std::size_t forgotten() const { return forgotten_; }

  /// Raises `forgotten` to `count`, as it stood before the run was resumed.
  void forget(std::size_t count);

  /// Replaces this step's turns with its prompt and its answer. Returns whether
  /// the history is long enough for the transcript to be worth keeping.
  bool close(const history::exchange& ended);

private:
  std::size_t prompt_at_ = 1;
  std::size_t read_ = 1; ///< The messages before this index are in `chain_`.
  std::size_t unread_bytes_ = 0;
  std::size_t forgotten_ = 0;
  /// Forgotten exchanges that stay only until they have been digested.
  std::size_t to_forget_ = 0;
  bool is_system_read_ = false;
  content_digest system_digest_{};
  content_digest chain_{};
  content_digest chain_before_prompt_{};
};

} // namespace troupe::core
