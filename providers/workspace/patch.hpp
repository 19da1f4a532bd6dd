#pragma once

// Differences between folders and texts, as git writes them. Everything here
// blocks.

#include <filesystem>
#include <vector>

#include "messages/values/result.hpp"

namespace troupe::core {

struct patch {
  std::string text;                  ///< The input for `git apply`.
  std::vector<std::string> left_out; ///< Files that the patch omits, and why.
};

/// The patch from `before` to `after`. It omits a file that is still as in
/// `given`, and a new file that `after`'s own `.gitignore` names. A missing
/// folder counts as empty.
result<patch> patch_between(const std::filesystem::path& before,
                            const std::filesystem::path& given,
                            const std::filesystem::path& after);

/// What a run changed in its workspace, as a patch.
result<patch> patch_of_run(const std::filesystem::path& state,
                           const std::string& run);

/// The patch from `base` to a closed branch. Only what changed is read.
result<patch> patch_of_branch(const std::filesystem::path& base,
                              const std::filesystem::path& branch);

/// The patch that a run kept of one branch. `item` is the name of its file, or
/// only the branch's number if just one step kept patches.
result<patch> patch_of_item(const std::filesystem::path& state,
                            const std::string& run, const std::string& item);

/// The hunks between two texts, for a person.
std::string hunks_between(std::string_view before, std::string_view after);

} // namespace troupe::core
