#pragma once

#include "actors/base/step_actor.hpp"

namespace troupe::core {

/// What `workspace: private` adds to a fan-out. The shared workspace is copied
/// to the host when the first branch needs it, and each branch's sandbox leaves
/// its changes beside that copy.
///
///   start_private_branch --> close_branch, for each; then merge_branches
class private_workspaces_actor : public step_actor {
public:
  using step_actor::step_actor;

protected:
  /// Starts a branch in a sandbox of its own. `name` is the branch's path
  /// segment without any brackets.
  void start_private_branch(std::size_t slot, const step& child,
                            step_context given, std::string_view segment,
                            std::string name);

  /// Closes a branch's sandbox and calls `then` once it has been released. If
  /// the release fails, the step fails instead.
  void close_branch(std::size_t slot, std::function<void()> then);

  void leave_out_of_merge(std::size_t slot) { with_a_workspace_.erase(slot); }

  /// Merges every branch's changes into the shared workspace and calls `then`,
  /// or else fails the step.
  void merge_branches(std::function<void()> then);

private:
  struct fork_folder;

  struct live_branch {
    std::string name;
    private_sandbox sandbox;
    std::function<void()> when_closed;
  };

  void begin_forking();
  sandbox_spec spec_of(const std::string& name);
  void when_copied(std::shared_ptr<fork_folder> folder,
                   std::function<void(result<void>)> then);
  void on_closed(std::size_t slot, const sandbox_released& report);
  void discard_folder(std::function<void()> then);

  std::string mark_; ///< Tells this step's sandboxes from all others.
  std::shared_ptr<fork_folder> folder_;
  std::chrono::seconds time_for_finally_{0}; ///< For those in the branches.
  std::optional<result<void>> copied_;
  std::vector<std::function<void(result<void>)>> awaiting_the_copy_;
  std::map<std::size_t, live_branch> branches_;
  std::map<std::size_t, std::string> with_a_workspace_;
};

} // namespace troupe::core
