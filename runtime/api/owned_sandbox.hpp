#pragma once

#include "runtime/api/runtime_state.hpp"

namespace troupe::core {
struct placement_plan;
} // namespace troupe::core

namespace troupe {

/// A sandbox that the application owns, and lends to its runs. Every method may
/// block.
struct sandbox::parts : std::enable_shared_from_this<parts> {
  parts(runtime_ptr owner, provider given);
  ~parts();

  /// Points a run's placement at this sandbox. `engine` is the borrower's.
  core::result<void> lend(const runtime_ptr& borrower, core::engine& engine,
                          core::placement_plan& placement);

  /// Makes one call and waits for its answer. With `restart`, a sandbox that
  /// has ended is replaced first.
  core::sandbox_reply
  call(const std::function<core::sandbox_call(const core::sandbox_spec&)>&
           make_call,
       bool restart = false);

  /// Waits until every call so far is answered. The result is true if the
  /// sandbox has been provisioned.
  core::result<bool> await_earlier_calls();

  core::result<void> stop();

  const runtime_ptr runtime;
  const provider settings;

private:
  struct instance; ///< One sandbox actor, from its spawn to its release.

  core::result<std::shared_ptr<instance>> current(core::engine& engine,
                                                  bool restart);
  void close_instance();

  /// A flow of one step on this sandbox, so that the loader checks `settings`.
  const workflow checked_;
  std::mutex mutex_;
  std::shared_ptr<instance> instance_;
};

} // namespace troupe
