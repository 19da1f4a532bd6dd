#pragma once

// The parts of a merge that libgit2 does.

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::core {

/// Merges three texts as `git merge-file` does. Returns nothing if the edits
/// conflict, as any two edits of a binary file do.
std::optional<std::string> merge_texts(std::string_view base,
                                       std::string_view ours,
                                       std::string_view theirs);

/// Whether two index files stage the same content at the same paths. The
/// function blocks.
bool stage_the_same(const std::filesystem::path& first,
                    const std::filesystem::path& second);

} // namespace troupe::core
