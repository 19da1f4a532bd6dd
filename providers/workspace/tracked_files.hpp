#pragma once

// Copies the files of a project that git would track.

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// Whether any part of the path is named `.git`.
bool in_a_git_folder(const std::string& path);

/// Copies to `to` what `wanted` passes and git would not ignore, by the rules
/// of the repository that `root` lies in. The folder `.git` at the top is
/// copied too. A worktree or a submodule gets a repository of its own under
/// `workspace`. Returns warnings. It blocks, and copies nothing if a file of
/// rules cannot be read.
result<std::vector<std::string>>
copy_project(const std::filesystem::path& root,
             const guest::entry_filter& wanted, tree& to,
             const std::filesystem::path& workspace,
             const std::atomic<bool>& stop);

} // namespace troupe::core
