#pragma once

// The host's folder for one step's private workspaces. Everything here
// blocks.
//
//   format            the version of this layout, written once `base` is whole
//   base/             the shared workspace, as the branches got it
//   N/workspace/      a branch that is open, or was killed
//   N/changes/        a closed branch's new and changed files,
//   N/deleted         and the paths that it deleted, each ending in a NUL
//   merged/           `changes` and `deleted` for the shared workspace

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

inline std::filesystem::path base_of(const std::filesystem::path& fork) {
  return fork / "base";
}

/// Copies the shared workspace to `base`, unless a resumed run has the copy
/// already.
result<void> copy_base(const std::filesystem::path& fork, tree& shared,
                       const std::atomic<bool>& stop);

/// Fails if the folder is gone, or a newer troupe wrote it.
result<void> check_fork(const std::filesystem::path& fork);

void discard_fork(const std::filesystem::path& fork);

/// Makes `workspace` a copy of `base`, with the changes that the branch was
/// closed with.
result<void> open_branch(const std::filesystem::path& base,
                         const std::filesystem::path& branch,
                         const std::atomic<bool>& stop);

/// Replaces `workspace` with its changes, unless that has been done.
result<void> close_branch(const std::filesystem::path& base,
                          const std::filesystem::path& branch);

/// Whether `folder` holds a whole set of changes. Writing `deleted` completes a
/// set.
bool holds_changes(const std::filesystem::path& folder);
result<void> write_deleted(const std::filesystem::path& folder,
                           const manifest& deleted);

/// Lists the deletions, innermost first, and then what is in `changes`.
result<manifest> changes_in(const std::filesystem::path& folder);
result<void> apply_changes(const std::filesystem::path& folder, tree& to);

/// Whether a path has the same kind, mode and content in two folders.
bool are_alike(const tree_entry& first, const std::filesystem::path& first_root,
               const tree_entry& second,
               const std::filesystem::path& second_root);

} // namespace troupe::core
