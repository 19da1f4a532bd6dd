#pragma once

#include "providers/workspace/collector.hpp"
#include "providers/workspace/workspace_saves.hpp"

namespace troupe::core {

/// Where a provider's workspace is, as the host sees it.
enum class workspace_is : std::uint8_t {
  the_run_s_folder,
  the_project,
  /// The host cannot reach the workspace. It starts as a copy of the run's
  /// folder, and its changes are copied back there.
  elsewhere,
  served, ///< The workspace is another program's, and the run keeps no copy.
};

/// The host's side of one sandbox's files, from seeding to collecting. Every
/// method blocks, and those that take `stop` give up once it is set.
class workspace_lifecycle {
public:
  workspace_lifecycle(const sandbox_spec& spec, workspace_is where)
      : spec_(spec), where_(where),
        in_place_(where == workspace_is::the_project),
        workspace_(in_place_ ? spec.settings.project
                             : spec.folder / "workspace") {}

  /// Fills the run's workspace, and keeps a second copy to compare it with. A
  /// resumed run has both already.
  result<void> seed(const std::atomic<bool>& stop);

  /// Adds the files that the image has in its `workdir`, beneath the seed.
  result<void> adopt(tree& image, const std::atomic<bool>& stop);

  /// Makes a branch's workspace a copy of its base, with any changes that it
  /// was closed with. A copy that is still open stays as it is.
  result<void> open_copy(const std::atomic<bool>& stop);

  /// For a workspace that is `elsewhere`, `send_to` copies the host's files
  /// there and `take_back` copies the changes back.
  result<void> send_to(tree& remote, const std::atomic<bool>& stop);
  void take_back(tree& remote);

  /// Records, for `finish` to report, that `take_back` failed or threw.
  void note_failed_take_back(const error& why);

  /// Gives a branch the shared workspace, in place of what its setup has made.
  result<void> replace_with_base(tree& sandbox, const std::atomic<bool>& stop);

  /// From now on a branch's files are worth keeping.
  void mark_ready() { was_ready_ = true; }
  void warn(std::string message) { warnings_.push_back(std::move(message)); }

  /// The workspace's folder, or the host's copy of a workspace `elsewhere`.
  const std::filesystem::path& folder() const { return workspace_; }

  /// Performs any call but `fork_workspace`.
  sandbox_reply perform(const host_call& call, tree& sandbox,
                        const std::atomic<bool>& stop);

  /// Collects artifacts once the sandbox has gone, and keeps the workspace if
  /// it changed.
  void finish(sandbox_released& report);

private:
  static auto prefixed(std::string words) {
    return [words = std::move(words)](error why) {
      why.message.insert(0, words + ": ");
      return why;
    };
  }

  bool is_resumed() const { return spec_.earlier != earlier_sandbox::none; }
  bool has_a_copy() const {
    return !in_place_ && where_ != workspace_is::served;
  }

  result<void> list_as_seeded();
  result<manifest> to_send(tree& remote, const std::atomic<bool>& stop);
  void keep_branch(const std::filesystem::path& base);
  void finish_branch(sandbox_released& report);
  result<void> copy_seed(const std::atomic<bool>& stop);
  result<void> copy_back(const manifest& now, tree& remote);
  sandbox_reply save(const save_workspace& call, tree& remote,
                     const std::atomic<bool>& stop);
  sandbox_reply collect_now(tree& sandbox, const std::atomic<bool>& stop);
  void collect(const manifest& present, tree& from,
               const std::atomic<bool>& stop = {});
  std::optional<std::filesystem::path> artifacts_left() const;
  void note_missing_baselines(const manifest& changes);

  const sandbox_spec& spec_;
  workspace_is where_;
  bool in_place_;
  std::filesystem::path workspace_;
  collector collector_{spec_};
  workspace_saves saves_{spec_};
  std::optional<manifest> as_seeded_;
  /// The remote workspace, when it last equalled the host's copy.
  std::optional<manifest> as_sent_;
  bool equals_its_base_ = false; ///< `as_seeded_` lists a copy of the base.
  bool is_fresh_ = false;        ///< The workspace has just been seeded.
  bool was_ready_ = false;
  bool collected_ = false;
  bool left_artifacts_ = false;
  bool changes_lost_ = false;
  std::optional<std::string> failure_;
  std::vector<std::string> warnings_;
};

} // namespace troupe::core
