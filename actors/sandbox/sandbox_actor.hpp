#pragma once

#include "messages/interfaces/event_sink.hpp"
#include "messages/interfaces/sandbox_port.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "messages/protocols/all.hpp"

namespace troupe::core {

/// The state of an application-owned sandbox that any thread may read without
/// asking the sandbox actor.
struct sandbox_loans {
  std::atomic<std::size_t> borrowers =
      0; ///< The runs that use the sandbox now.
  std::atomic<std::chrono::steady_clock::time_point> last_returned{};
  std::atomic<bool> has_ended = false;
};

struct sandbox_setup {
  std::shared_ptr<sandbox_provider> provider;
  sandbox_spec spec;
  std::shared_ptr<event_sink> events;
  /// The owner gets `sandbox_closed`. If the owner dies, the sandbox is
  /// released all the same: by this actor, or by the forking step if it is a
  /// branch's.
  sandbox_owner owner;
  /// An application-owned sandbox has `loans` instead of an owner, and closes
  /// itself after being idle for its ttl.
  std::shared_ptr<sandbox_loans> loans;
  std::function<void(sandbox_released)> on_released;
  std::shared_ptr<core::executor> executor; ///< Held until the release.
};

/// Spawns a sandbox actor, which provisions nothing until its first call.
sandbox_handle spawn_sandbox(caf::actor_system& system, sandbox_setup setup);

/// The port holds the actor, so it must not be used once the system has gone.
std::shared_ptr<sandbox_port> port_of(sandbox_handle sandbox);

} // namespace troupe::core
