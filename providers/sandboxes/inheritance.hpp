#pragma once

#include "providers/sandboxes/fork_support.hpp"
#include "providers/sandboxes/inner_sandbox.hpp"
#include "providers/workspace/setup_cache.hpp"
#include "providers/workspace/workspace_lifecycle.hpp"

namespace troupe::core {

/// Hands one sandbox's prepared state on: to its branches as a snapshot, and to
/// later runs through the cache. Only the sandbox's strand may use it, and
/// every method blocks.
class inheritance {
public:
  inheritance(const sandbox_spec& spec, const fork_support& support,
              inner_sandbox& sandbox, workspace_lifecycle& files)
      : spec_(spec), support_(support), sandbox_(sandbox), files_(files) {}

  /// Finds the cache's entry, or else takes on building it.
  result<void> consult_cache(const std::string& image_id,
                             const std::atomic<bool>& stop);

  /// For a resumed sandbox: finds the entry that it started from, if any.
  void recall_cache();

  /// The whole entry that was found, or null.
  const cache_entry* cached() const {
    return entry_ && entry_->facts ? &*entry_ : nullptr;
  }

  /// Lets other runs at the entry, once the sandbox has what it needs of it.
  void leave_cache();

  /// These two enclose the commands of `packages` and `setup`. The second finds
  /// out whether their work can be handed on, and builds the cache's entry.
  result<void> before_setup(bool will_be_forked);
  result<void> after_setup(const std::atomic<bool>& stop);

  /// Copies the workspace, and with `is_for_others` all else that a branch can
  /// inherit. `on_host` is as for `copy_base`.
  result<void> take_snapshot(snapshot& into, bool is_for_others,
                             const std::filesystem::path& on_host,
                             const std::atomic<bool>& stop);

private:
  bool is_building() const { return entry_ && !entry_->facts; }
  cache_entry::image_check image_check() const;
  std::vector<std::string> secrets_in_reach() const;
  result<void> build(cache_entry& entry, const std::atomic<bool>& stop);
  result<void> copy_the_rest(snapshot& into, const std::atomic<bool>& stop);

  const sandbox_spec& spec_;
  const fork_support& support_;
  inner_sandbox& sandbox_;
  workspace_lifecycle& files_;
  std::optional<cache_entry> entry_;
  file_digests seeded_;
  manifest before_setup_;
  std::optional<survey_setup> survey_;
  /// Why another sandbox must run the setup for itself, or empty text.
  std::string obstacle_;
};

} // namespace troupe::core
