#pragma once

#include "actors/base/run_plan.hpp"
#include "messages/interfaces/builtin_source.hpp"

namespace troupe::core {

/// One step's checkpoints. The step records what it learns from outside, and a
/// resumed or replayed run looks that up instead of learning it again.
class checkpoints final : public builtin_source {
public:
  /// `plan` and `path` must outlive every later call. `is_inner` marks a step
  /// that shares its path with its policy actor.
  void attach(const run_plan& plan, const std::string& path, bool is_inner) {
    plan_ = &plan;
    path_ = &path;
    is_inner_ = is_inner;
  }

  void record(std::string_view name, shared_value content) const;

  /// Returns what the step recorded before this run was resumed, or null.
  shared_value lookup(std::string_view name) const;

  /// Returns what the step recorded in the run that this one replays, or null.
  shared_value lookup_in_recording(std::string_view name) const;

  bindings next_builtins() override;

private:
  const run_plan* plan_ = nullptr;
  const std::string* path_ = nullptr;
  std::uint32_t builtins_given_ = 0;
  bool is_inner_ = false;
};

} // namespace troupe::core
