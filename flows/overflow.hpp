#pragma once

#include "messages/values/event.hpp"

namespace troupe::core {

/// Takes about half the bulk out of a conversation that did not fit: old tool
/// results first, then long arguments, then the agent's earlier exchanges, then
/// the latest results. Every call keeps its result, and the system message and
/// the step's prompt stay whole. `bytes` is 0 if nothing was left to shorten.
/// `prompt` is the index of the step's prompt.
events::context_shortened shorten(std::vector<chat_message>& messages,
                                  std::size_t prompt = 1);

} // namespace troupe::core
