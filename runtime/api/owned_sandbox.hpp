#pragma once

#include "runtime/api/runtime_state.hpp"

namespace troupe::core {
struct placement_plan;
} // namespace troupe::core

namespace troupe {

struct sandbox::parts : std::enable_shared_from_this<parts> {
  using runtime_ptr = std::shared_ptr<core::private_access::runtime_parts>;

  parts(runtime_ptr owner, provider given);
  ~parts();

  /// Points a run's site at it. The caller has entered `borrower`.
  core::result<void> lend(const runtime_ptr& borrower,
                          core::placement_plan& site);

  /// With `anew`, a sandbox that has ended is replaced first.
  core::sandbox_reply
  ask(const std::function<core::sandbox_call(const core::sandbox_spec&)>& call,
      bool anew = false);

  /// True if there is a sandbox to collect from.
  core::result<bool> await_earlier_calls();

  core::result<void> stop();

  const runtime_ptr runtime;
  const provider settings;

private:
  struct life; ///< From one provisioning to its release.

  core::result<std::shared_ptr<life>> current(bool anew);
  void close();

  const workflow checked_;
  std::mutex mutex_;
  std::shared_ptr<life> life_;
};

} // namespace troupe
