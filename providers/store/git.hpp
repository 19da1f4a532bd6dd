#pragma once

// What troupe asks of libgit2. It reads no repository's configuration, so none
// can make it run a program. All of it blocks.

#include "providers/store/trees.hpp"

namespace troupe::core {

/// A filter that drops what git would ignore under `root`, by the rules of the
/// repository that it lies in. The folder `.git` at the top passes.
guest::entry_filter honouring_gitignore(const std::filesystem::path& root);

struct patch {
  std::string text;                  ///< For `git apply`.
  std::vector<std::string> left_out; ///< Each says which file, and why.
};

/// It does not speak of a file that is still as in `given`, nor of a new one
/// that `after`'s own `.gitignore` names. A missing folder counts as empty.
result<patch> patch_between(const std::filesystem::path& before,
                            const std::filesystem::path& given,
                            const std::filesystem::path& after);

/// As `git merge-file`. Nothing if the edits conflict, as any two of a binary
/// file do.
std::optional<std::string> merge_texts(std::string_view base,
                                       std::string_view ours,
                                       std::string_view theirs);

/// Whether two index files stage the same content at the same paths.
bool stage_the_same(const std::filesystem::path& first,
                    const std::filesystem::path& second);

/// The hunks between two texts, for a person.
std::string hunks_between(std::string_view before, std::string_view after);

} // namespace troupe::core
