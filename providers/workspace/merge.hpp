#pragma once

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// Brings the changes of a fork's branches into `shared`, in this order, and
/// gives its warnings. After a conflict it has changed nothing. It blocks, and
/// is safe to repeat.
result<std::vector<std::string>>
merge_branches(const std::filesystem::path& fork,
               const std::vector<std::string>& branches, tree& shared);

} // namespace troupe::core
