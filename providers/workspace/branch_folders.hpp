#pragma once

// The host's folder for one step's private workspaces. Everything here
// blocks.
//
//   format            the version of this layout, written once `base` is whole
//   base/             the shared workspace, as the branches got it
//   scratch/          its temporary folder, if the branches inherit that
//   N/workspace/      a copied branch that is open, or was killed
//   N/upper/          the same, for a branch that is an overlay on `base`
//   N/changes/        a closed branch's new and changed files,
//   N/deleted         and the paths that it deleted, each ending in a NUL
//   merged/           `changes` and `deleted` for the shared workspace
//
// Items with sandboxes of their own have a snapshot for each preparation:
//
//   prepared-ID/      the first three of the above
//   N/origin          the name of the item's `prepared-ID`

#include <set>

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

inline std::filesystem::path base_of(const std::filesystem::path& snapshot) {
  return snapshot / "base";
}

inline std::filesystem::path scratch_of(const std::filesystem::path& snapshot) {
  return snapshot / "scratch";
}

/// The folder of the snapshot that a branch started from, and the function that
/// records it for an item.
std::filesystem::path snapshot_of(const std::filesystem::path& branch);
result<void> record_snapshot(const std::filesystem::path& item,
                             const std::filesystem::path& snapshot);

/// Copies a workspace to `base`, unless a resumed run has the copy already.
/// `on_host` is the workspace's folder, or is empty if the host cannot see it.
/// Returns whether copying the base for each branch would be slow.
result<bool> copy_base(const std::filesystem::path& snapshot, tree& workspace,
                       const std::filesystem::path& on_host,
                       const std::atomic<bool>& stop);

/// Copies a sandbox's temporary folder, less troupe's own files.
result<void> copy_scratch(const std::filesystem::path& snapshot, tree& scratch,
                          const std::atomic<bool>& stop);

/// Fails if the folder is gone, or a newer troupe wrote it.
result<void> check_fork(const std::filesystem::path& fork);

void discard_fork(const std::filesystem::path& fork);

/// Frees a branch's name. Files of a killed container's root that cannot be
/// deleted are moved aside.
void discard_branch(const std::filesystem::path& branch);

/// Whether a branch's files are there, open or closed.
bool holds_a_branch(const std::filesystem::path& branch);

/// Makes `workspace` a copy of `base`, with the changes that the branch was
/// closed with.
result<void> open_branch(const std::filesystem::path& base,
                         const std::filesystem::path& branch,
                         const std::atomic<bool>& stop);

/// Replaces an open branch with its changes, unless that has been done.
/// `as_opened` may list a `workspace` as it was when it equalled `base`, which
/// saves reading the files that are still so.
result<void> close_branch(const std::filesystem::path& base,
                          const std::filesystem::path& branch,
                          const manifest& as_opened = {});

/// A closed branch as its sandbox last showed it, for reading only.
class closed_branch final : public tree {
public:
  closed_branch(std::filesystem::path base, const std::filesystem::path& branch)
      : branch_(branch), base_(std::move(base)), changes_(branch / "changes") {}

  result<manifest> list(const std::string& path) override;
  result<void> read(std::vector<chunk>& chunks) override;
  result<void> write(const std::vector<chunk>&) override {
    return fail("the branch is closed");
  }

private:
  std::filesystem::path branch_;
  folder_tree base_;
  folder_tree changes_;
  std::set<std::string> changed_;
};

/// Every folder that holds one of the paths, parents first.
std::vector<std::string> folders_above(const std::vector<std::string>& paths);

/// Whether `folder` holds a whole set of changes. Writing `deleted` completes a
/// set.
bool holds_changes(const std::filesystem::path& folder);
result<void> write_deleted(const std::filesystem::path& folder,
                           const manifest& deleted);

/// Lists the deletions, innermost first, and then what is in `changes`.
result<manifest> changes_in(const std::filesystem::path& folder);

/// Changes nothing until all of the new files have been written.
result<void> apply_changes(const std::filesystem::path& folder, tree& to);

/// Whether a path has the same kind, mode and content in two folders.
bool are_alike(const tree_entry& first, const std::filesystem::path& first_root,
               const tree_entry& second,
               const std::filesystem::path& second_root);

} // namespace troupe::core
