#pragma once

#include <atomic>

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// A delegate's delegate's delegate does the work itself.
inline constexpr std::size_t deepest_delegation = 3;

/// The tasks of one step and of all the delegates beneath it.
inline constexpr std::size_t most_delegated_tasks = 100;

/// Where a delegated step stands among those of the step that began it all.
struct delegation {
  std::size_t depth = 0;
  std::shared_ptr<std::atomic<std::size_t>> tasks;
};

inline bool may_delegate(const step_actor& step) {
  const auto& own = step.context().delegation;
  return !own || own->depth < deepest_delegation;
}

/// Runs an agent's `delegate` calls as child steps. A child's path holds the
/// name of its call, so a resume or a replay finds the child's checkpoints.
class delegator {
public:
  explicit delegator(step_actor& step) : step_(step) {}

  /// Starts the child of the call at `index`, which is also the child's slot. A
  /// failure is for the model to read.
  result<void> start(std::size_t index, const std::string& checkpoint,
                     const value& arguments);

  /// Turns a child's outcome into its call's result. Gives nothing if the
  /// outcome ends the step, or will end it once the other children have ended.
  std::optional<tool_result> take(const step_outcome& outcome);

  /// Parks the step if a child waits for an approval and no other is running.
  void park_if_idle();

private:
  bool admits_a_task(const std::string& checkpoint);

  step_actor& step_;
  std::shared_ptr<const delegation> of_children_;
  std::uint32_t running_ = 0;
  bool has_a_waiting_child_ = false;
};

} // namespace troupe::core
