#pragma once

#include <algorithm>

#include "messages/protocols/caf_version.hpp"

namespace troupe::core {

/// By default CAF lets an actor keep its thread until its mailbox is empty,
/// which in a wide run is seldom. This one gives way, whatever the host has
/// set.
template <class Handle>
class fair_actor : public Handle::base {
public:
  explicit fair_actor(caf::actor_config& config) : Handle::base(config) {}

  caf::resumable::resume_result resume(compat::worker* on,
                                       std::size_t most_messages) override {
    return Handle::base::resume(on, std::min(most_messages, longest_turn));
  }

private:
  static constexpr std::size_t longest_turn = 64;
};

} // namespace troupe::core
