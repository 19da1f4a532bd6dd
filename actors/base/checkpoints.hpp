#pragma once

#include "actors/base/run_plan.hpp"
#include "messages/interfaces/builtin_source.hpp"

namespace troupe::core {

/// One step's notes: what it tells a later run, and what an earlier one told
/// it.
class checkpoints final : public builtin_source {
public:
  /// The plan and the path must outlive their use. `is_inner` marks a step that
  /// shares its path with its `policy`.
  void attach(const run_plan& plan, const std::string& path, bool is_inner) {
    plan_ = &plan;
    path_ = &path;
    is_inner_ = is_inner;
  }

  void record(std::string_view name, shared_value content) const;

  /// From before this run was resumed; null if there is no such note.
  shared_value lookup(std::string_view name) const;

  /// The same from the recording, if this run is a replay.
  shared_value lookup_in_recording(std::string_view name) const;

  bindings next_builtins() override;

private:
  const run_plan* plan_ = nullptr;
  const std::string* path_ = nullptr;
  std::uint32_t builtins_given_ = 0;
  bool is_inner_ = false;
};

} // namespace troupe::core
