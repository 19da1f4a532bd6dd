#pragma once

#include <mutex>

#include "providers/io/environment.hpp"
#include "providers/journal/line_codec.hpp"
#include "runtime/api/private_access.hpp"
#include "runtime/engine.hpp"
#include "runtime/keep_alive.hpp"

namespace troupe {

class owner_monitor;

/// What a `runtime` shares with its sandboxes and runs, which may outlive it.
struct runtime::parts {
  parts(caf::actor_system* borrowed, runtime_options given);

  /// The runtime does not close while the result is held. The result is null if
  /// it is closing, or never had an engine. An actor may call this.
  std::shared_ptr<core::engine> engine() const;

  /// The error for a caller that `engine` has refused.
  std::string why_closed() const;

  /// Spawns the monitor on first use. The caller holds `engine`, and may be an
  /// actor.
  const troupe::owner_monitor& owner_monitor(caf::actor_system& system);

  /// Calls `close` when the runtime closes, unless `owner` has gone by then.
  /// The caller holds `engine`.
  void on_closing(const std::shared_ptr<void>& owner,
                  std::function<void()> close);

  void close();

  const runtime_options options;
  const core::environment host;
  /// Withholds the secrets of `host` from errors, events and files.
  const std::shared_ptr<const core::line_codec> codec;

private:
  std::optional<core::engine> engine_;
  std::optional<core::keep_alive<core::engine>> engine_users_;
  std::string problem_; ///< Why there is no engine, if there never was one.
  std::atomic<troupe::owner_monitor*> owner_monitor_ = nullptr; ///< Owned.
  std::mutex to_close_mutex_;
  std::vector<std::pair<std::weak_ptr<void>, std::function<void()>>> to_close_;
};

using runtime_ptr = std::shared_ptr<core::private_access::runtime_parts>;

} // namespace troupe
