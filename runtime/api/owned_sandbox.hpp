#pragma once

#include "runtime/api/sandbox_instance.hpp"
#include "runtime/streamed_command.hpp"

namespace troupe {

/// A sandbox that the application owns, and lends to its runs.
struct sandbox::parts {
  /// Blocks, to check the settings.
  parts(runtime_ptr owner, provider given);
  parts(const parts& parent, instance_ptr fork);
  ~parts();

  /// Does not block.
  core::result<instance_ptr> current() const;

  /// Replaces a sandbox that has ended. This blocks.
  void renew();

  /// Points a run's placement at this sandbox. `engine` is the borrower's.
  core::result<void> lend(const runtime_ptr& borrower, core::engine& engine,
                          core::placement_plan& placement) const;

  const runtime_ptr runtime;
  const provider settings;

private:
  core::result<instance_ptr> open() const;

  /// A flow of one step on this sandbox, so that the loader checks `settings`.
  const workflow checked_;
  core::error problem_; ///< Why there is no instance, if there is none.
  std::mutex renewing_;
  std::atomic<instance_ptr> instance_;
};

struct process::parts : core::streamed_command {
  using streamed_command::streamed_command;
};

} // namespace troupe
