#pragma once

// What one sandbox leaves for others to start from.

#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>

#include "messages/values/result.hpp"

namespace troupe::core {

/// The names of branches' sandboxes and folders contain this mark.
inline constexpr std::string_view fork_mark = "-fork-";

/// The values of `sandbox.fork`.
enum class fork_choice : std::uint8_t { automatic, overlay, copy };

/// How a branch gets its workspace, from the best way to the last resort.
enum class fork_method : std::uint8_t {
  overlay,
  /// An overlay that needs no privilege. Renaming a folder that the branch
  /// inherited gives `EXDEV`.
  unprivileged_overlay,
  copy,
};

/// The sandbox that takes the snapshot fills it in, before any other sees it.
struct snapshot {
  std::filesystem::path folder; ///< See providers/workspace/branch_folders.hpp.
  bool is_taken = false;
  /// It holds all that `packages` and `setup` did, so they need not run again.
  bool is_prepared = false;
  bool is_slow_to_copy = false;
  std::string image; ///< The container engine's copy of all but the workspace.
  /// Set along with `image`. It blocks, and its owner must call it last.
  std::function<result<void>()> remove_image;
  /// The best method that no branch has been refused.
  std::atomic<fork_method> method = fork_method::overlay;
};

/// Where a branch's sandbox starts.
struct starting_point {
  std::shared_ptr<core::snapshot> snapshot;
  /// Set if the sandbox must prepare itself and then take the snapshot. Others
  /// may wait until it drops this token.
  std::shared_ptr<void> taking;
  bool is_shared = false; ///< Others will start from the snapshot it takes.
};

/// What ties a branch's sandbox to the step that forked it.
struct branch_origin {
  /// Calls back once, on any thread.
  std::function<void(std::function<void(result<starting_point>)>)> find_start;
  /// The branch has settings of its own, and its base is what those prepare.
  bool is_item = false;
  std::filesystem::path patch; ///< Gets the branch's changes, unless empty.
};

} // namespace troupe::core
