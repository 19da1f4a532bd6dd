#pragma once

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// Whether any part of the path is named `.git`.
bool in_a_git_folder(const std::string& path);

/// A filter that drops what git would ignore under `root`, by the rules of the
/// repository that it lies in. The folder `.git` at the top passes. It blocks.
guest::entry_filter honouring_gitignore(const std::filesystem::path& root);

} // namespace troupe::core
