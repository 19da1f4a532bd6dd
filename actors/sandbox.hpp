#pragma once

#include "messages/protocols/all.hpp"

namespace troupe::core {

struct sandbox_setup {
  std::shared_ptr<sandbox_provider> provider;
  sandbox_spec spec;
  std::shared_ptr<event_sink> events;
  /// Watched: if it dies, the sandbox is released all the same.
  sandbox_owner owner;
};

/// Costs nothing but the actor until its first call.
sandbox_handle spawn_sandbox(caf::actor_system& system, sandbox_setup setup);

} // namespace troupe::core
