#pragma once

#include <algorithm>

#include "actors/base/time_slice.hpp"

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
    time_slice slice{this->home_system()};
    return Handle::base::resume(on, std::min(most_messages, longest_slice));
  }

private:
  static constexpr std::size_t longest_slice = 64;
};

} // namespace troupe::core
