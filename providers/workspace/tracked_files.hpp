#pragma once

// Tells which of a project's files git would track.

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// Whether any part of the path is named `.git`.
bool in_a_git_folder(const std::string& path);

/// Makes a filter that drops what git would ignore under `root`, by the rules
/// of the repository that `root` lies in. The folder `.git` at the top passes.
/// The filter blocks.
guest::entry_filter honouring_gitignore(const std::filesystem::path& root);

} // namespace troupe::core
