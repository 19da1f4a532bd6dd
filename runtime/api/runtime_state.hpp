#pragma once

#include <mutex>
#include <shared_mutex>

#include "providers/io/environment.hpp"
#include "providers/journal/line_codec.hpp"
#include "runtime/api/private_access.hpp"
#include "runtime/engine.hpp"

namespace troupe {

class owner_monitor;
struct workflow_source;

/// What a runtime shares with its sandboxes and its runs, which may outlive it.
struct runtime::parts {
  parts(caf::actor_system* borrowed, runtime_options given);

  /// While it is held, `engine` stays. It is empty once the runtime is closing.
  std::shared_lock<std::shared_mutex> enter();

  /// Calls `close` when the runtime does, unless `owner` has gone by then.
  void on_closing(const std::shared_ptr<void>& owner,
                  std::function<void()> close);

  void close();

  const runtime_options options;
  const core::environment host;
  /// Withholds the secrets of `host` from errors, events and files.
  const std::shared_ptr<const core::line_codec> codec;
  std::optional<core::engine> engine;
  std::string problem; ///< Why there is no `engine`, if there never was.
  /// For `engine`'s `launch` and for `usher`, which one thread uses at a time.
  std::mutex launching;
  std::shared_ptr<troupe::owner_monitor>
      owner_monitor; ///< Made by the first `start`.

private:
  std::shared_mutex open_;
  bool closing_ = false;
  std::vector<std::pair<std::weak_ptr<void>, std::function<void()>>> to_close_;
};

/// What a run that cannot enter its runtime is told.
inline std::string
why_closed(const core::private_access::runtime_parts& runtime) {
  return runtime.problem.empty() ? "the runtime has been destroyed"
                                 : runtime.problem;
}

struct launch_request {
  workflow work;
  std::optional<std::string> input;
  run_options options;
  /// If set, sees every event on its publisher's thread.
  std::function<void(const core::event&)> overhear;
  /// Called once, on any thread, and at once if the run cannot start.
  std::function<void(run_result)> answer;
};

/// Starts a run. It may read and write files. What it gives cancels the run, at
/// any time and from any thread.
core::cancellation
launch(const std::shared_ptr<core::private_access::runtime_parts>& runtime,
       launch_request asked);

/// The options of a run of this workflow that asks for nothing.
core::run_options
plain_options(const core::private_access::runtime_parts& runtime,
              const std::shared_ptr<const workflow_source>& work);

event as_public(const core::event& happened, const core::line_codec& codec);

} // namespace troupe
