#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace troupe::core {

/// As `git merge-file`. Nothing if the edits conflict, as any two of a binary
/// file do.
std::optional<std::string> merge_texts(std::string_view base,
                                       std::string_view ours,
                                       std::string_view theirs);

/// Whether two index files stage the same content at the same paths. Blocks.
bool stage_the_same(const std::filesystem::path& first,
                    const std::filesystem::path& second);

} // namespace troupe::core
