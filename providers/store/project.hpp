#pragma once

#include "messages/values/sandbox.hpp"
#include "providers/store/trees.hpp"

namespace troupe::core {

/// The host's side of one sandbox's files, from seeding to collecting. Every
/// method blocks, and those that take `stop` give up once it is set.
class project {
public:
  project(const sandbox_spec& spec, bool in_place)
      : spec_(spec), in_place_(in_place),
        workspace_(in_place ? spec.settings.project
                            : spec.folder / "workspace") {}

  /// Fills the run's workspace, and keeps a second copy to compare it with. A
  /// resumed run has both already.
  result<void> seed(const std::atomic<bool>& stop);

  /// For a workspace that is elsewhere: copies ours there, and its changes
  /// back.
  result<void> send_to(tree& remote, const std::atomic<bool>& stop);
  void take_back(tree& remote);

  sandbox_reply cross(const cross_bridge& call, tree& sandbox,
                      const std::atomic<bool>& stop);

  /// Once the sandbox has gone: collects, and keeps the workspace if it
  /// changed.
  void finish(sandbox_released& report);

private:
  bool is_resumed() const { return spec_.earlier != earlier_sandbox::none; }
  result<void> copy_seed(const std::atomic<bool>& stop);
  void collect(const manifest& present, tree& from);
  void note_missing_baselines(const manifest& changes);

  const sandbox_spec& spec_;
  bool in_place_;
  std::filesystem::path workspace_;
  std::optional<manifest> as_seeded_;
  std::optional<manifest> as_sent_;
  bool collected_ = false;
  bool changes_lost_ = false;
  std::optional<std::string> failure_;
  std::vector<std::string> warnings_;
};

} // namespace troupe::core
