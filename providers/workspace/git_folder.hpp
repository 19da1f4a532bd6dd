#pragma once

// Finds and copies the folder in which git keeps a work tree's repository. No
// git program runs, so no repository can make troupe run one of its own.
// Everything here blocks.

#include <optional>

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

struct git_folder {
  std::filesystem::path own; ///< Has this work tree's `HEAD` and index.
  /// Has the objects, branches and settings. It differs from `own` only for a
  /// linked worktree.
  std::filesystem::path common;

  bool is_linked() const { return own != common; }

  /// Returns a setting of the repository's own file, or empty text.
  std::string setting(std::string_view section, std::string_view key) const;

  /// Whether the repository says that `top` is its work tree. A `.git` file
  /// could otherwise name any repository of the user's.
  bool points_back_to(const std::filesystem::path& top) const;
};

/// Follows the `.git` of `top`, which is a file in a worktree or a submodule.
std::optional<git_folder> git_folder_of(const std::filesystem::path& top);

/// Makes `to` a `.git` folder that has the history, branches and index of
/// `from`, and nothing that leads back there.
result<void> copy_repository(const git_folder& from,
                             const std::filesystem::path& to,
                             const std::atomic<bool>& stop);

} // namespace troupe::core
