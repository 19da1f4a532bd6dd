#pragma once

#include "messages/interfaces/event_sink.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "messages/protocols/all.hpp"

namespace troupe::core {

/// What the application knows of a sandbox that it owns, without asking.
struct sandbox_loans {
  std::atomic<std::size_t> open = 0; ///< Runs that are using it.
  std::atomic<std::chrono::steady_clock::time_point> last_returned{};
  std::atomic<bool> has_ended = false;
};

struct sandbox_setup {
  std::shared_ptr<sandbox_provider> provider;
  sandbox_spec spec;
  std::shared_ptr<event_sink> events;
  /// Watched: if it dies, the sandbox is released all the same.
  sandbox_owner owner;
  /// In place of an owner. It then also ends when idle for its ttl.
  std::shared_ptr<sandbox_loans> loans;
  std::function<void(sandbox_released)> on_released;
  std::shared_ptr<core::executor> executor; ///< Held until it is released.
};

/// Costs nothing but the actor until its first call.
sandbox_handle spawn_sandbox(caf::actor_system& system, sandbox_setup setup);

} // namespace troupe::core
