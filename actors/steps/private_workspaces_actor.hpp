#pragma once

#include "actors/steps/branch_snapshots.hpp"

namespace troupe::core {

/// What `workspace: private` and `sandbox` add to a fan-out. Each branch has a
/// sandbox that starts from a snapshot, and leaves its changes beside that.
///
///   plan_sandboxes --> start_private_branch --> close_branch -->
///   merge_branches
class private_workspaces_actor : public step_actor {
public:
  using step_actor::step_actor;

protected:
  /// Gives a branch's context by its index. It must not use the actor.
  using context_source = std::function<step_context(std::size_t)>;

  /// Finds out which of `count` branches can share a preparation, and then
  /// calls `then`.
  void plan_sandboxes(std::size_t count, context_source context_of,
                      std::function<void()> then);

  /// Starts a branch in a sandbox of its own, or fails if the branch's values
  /// do not fit its settings.
  result<void> start_private_branch(std::size_t slot, const step& child,
                                    step_context given, std::string segment);

  /// Closes a branch's sandbox, and calls `then` once it has been released.
  /// `then` gets the reason if the branch's changes could not be kept.
  void close_branch(std::size_t slot, bool has_ended_well,
                    std::function<void(result<void>)> then);

  void leave_out_of_merge(std::size_t slot) { with_a_workspace_.erase(slot); }
  void merge_only(std::optional<std::size_t> slot);

  /// Merges the branches' changes into the shared workspace and calls `then`,
  /// or else fails the step.
  void merge_branches(std::function<void()> then);

  /// The path of a branch, for a message.
  std::string path_of_branch(std::size_t slot) const;

private:
  struct live_branch {
    std::string name; ///< Its path segment without any brackets.
    std::string segment;
    private_sandbox sandbox;
    content_digest preparation{};
    bool has_ended_well = false;
    std::function<void(result<void>)> when_closed;
  };

  bool has_items() const {
    return fan_out_of(definition())->sandbox != nullptr;
  }
  std::size_t placement_index() const {
    return plan().map.branch_placements.at(&definition());
  }
  void begin_forking();
  void end_forking();
  result<std::shared_ptr<const sandbox_settings>>
  settings_of(const step_context& given);
  std::string public_name_of(const std::string& name) const;
  sandbox_spec spec_of(std::size_t slot, live_branch& branch);
  void on_closed(std::size_t slot, const sandbox_released& report);
  void discard_folder(std::function<void()> then);

  std::string mark_; ///< Tells this step's sandboxes from all others.
  branch_snapshots::preparation_counts expected_;
  std::shared_ptr<branch_snapshots> snapshots_;
  std::shared_ptr<const sandbox_settings> common_settings_;
  std::chrono::seconds time_for_finally_{0}; ///< For those in the branches.
  std::map<std::size_t, live_branch> branches_;
  std::map<std::size_t, std::string> with_a_workspace_;
  bool has_merged_ = false;
};

} // namespace troupe::core
