#pragma once

// The digests that make up the name of a model request. They leave out whatever
// differs between two runs that ask the same: keys, the ids of calls, and the
// state that a server wants echoed.

#include "flows/agent.hpp"
#include "messages/values/content_digest.hpp"

namespace troupe::core {

/// Digesting more than this is too much work for an actor.
inline constexpr std::size_t most_digested_on_an_actor = 64 * 1024;

/// Covers the agent's model and its settings.
content_digest digest_of(const agent& who);
content_digest digest_of(const tool_spec& offered);

/// Extends the digest of a conversation by one message.
content_digest digest_of(const content_digest& before,
                         const chat_message& next);

} // namespace troupe::core
