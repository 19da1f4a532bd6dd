#pragma once

#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// Merges the changes of a fork's branches into `shared`, in the order given,
/// and returns the warnings. After a conflict or a `stop`, `shared` is
/// unchanged: `stop` is ignored once the changes are being applied. The merge
/// blocks, and is safe to repeat.
result<std::vector<std::string>>
merge_branches(const std::filesystem::path& fork,
               const std::vector<std::string>& branches, tree& shared,
               const std::atomic<bool>& stop);

} // namespace troupe::core
