#include "providers/workspace/git_merge.hpp"

#include <array>

#include "providers/workspace/libgit2.hpp"

namespace troupe::core {

std::optional<std::string> merge_texts(std::string_view base,
                                       std::string_view ours,
                                       std::string_view theirs) {
  if (ours == base || ours == theirs)
    return std::string{theirs};
  if (theirs == base)
    return std::string{ours};
  const libgit2_scope library;
  const auto input = [](std::string_view text) {
    return git_merge_file_input{.version = GIT_MERGE_FILE_INPUT_VERSION,
                                .ptr = text.data(),
                                .size = text.size()};
  };
  const std::array inputs{input(base), input(ours), input(theirs)};
  // This is git's own test for a binary file.
  for (const auto text : {base, ours, theirs})
    if (text.substr(0, 8000).find('\0') != text.npos)
      return std::nullopt;
  git_merge_file_result made{};
  const owned<git_merge_file_result> held{&made, git_merge_file_result_free};
  if (git_merge_file(&made, &inputs[0], &inputs[1], &inputs[2], nullptr) != 0 ||
      made.automergeable == 0)
    return std::nullopt;
  return std::string{made.ptr, made.ptr + made.len};
}

bool stage_the_same(const std::filesystem::path& first,
                    const std::filesystem::path& second) {
  const libgit2_scope library;
  const auto staged_in =
      [](const std::filesystem::path& file) -> std::optional<std::string> {
    git_index* opened = nullptr;
    if (git_index_open(&opened, file.c_str()) != 0)
      return std::nullopt;
    const owned<git_index> index{opened, git_index_free};
    std::string all;
    for (std::size_t at = 0;
         const auto* entry = git_index_get_byindex(opened, at); ++at)
      all.append(std::begin(entry->id.id), std::end(entry->id.id))
          .append(std::to_string(entry->mode))
          .append(entry->path)
          .push_back('\0');
    return all;
  };
  const auto staged = staged_in(first);
  return staged && staged == staged_in(second);
}

} // namespace troupe::core
