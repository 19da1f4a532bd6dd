#pragma once

// Reads the names in git's index. libgit2 opens neither a split index nor that
// of a SHA-256 repository.

#include "providers/workspace/git_folder.hpp"

namespace troupe::core {

/// Returns the paths that are staged, sorted. A repository with no index yet
/// has none. The function blocks.
result<std::vector<std::string>> staged_paths(const git_folder& repository);

} // namespace troupe::core
