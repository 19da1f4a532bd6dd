#include "providers/workspace/git_folder.hpp"

#include <algorithm>
#include <sstream>

#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

std::string small_git_file(const fs::path& file) {
  std::error_code ignored;
  return fs::is_regular_file(file, ignored)
             ? read_bytes(file, 16U << 20U).value_or("")
             : "";
}

/// Resolves a path that one of git's files holds. Returns an empty path if
/// nothing is there.
fs::path named_from(const fs::path& folder, std::string_view written) {
  std::error_code ignored;
  return trim(written).empty() ? fs::path{}
                               : fs::canonical(folder / trim(written), ignored);
}

/// Calls `take` with each line of git's settings, and its section and key.
template <class Take>
void for_each_setting(const std::string& settings, Take take) {
  std::istringstream lines{settings};
  std::string section;
  for (std::string line; std::getline(lines, line);) {
    const auto text = trim(line);
    if (text.starts_with('['))
      section = lowercase(trim(text.substr(1, text.find(']') - 1)));
    take(line, section, lowercase(trim(text.substr(0, text.find('=')))));
  }
}

std::string setting_in(const fs::path& file, std::string_view section,
                       std::string_view key) {
  std::string found;
  for_each_setting(small_git_file(file), [&](const std::string& line,
                                             const auto& in, const auto& name) {
    if (in == section && name == key)
      found = trim(std::string_view{line}.substr(line.find('=') + 1));
  });
  std::erase(found, '"');
  return found;
}

/// Drops the settings that place the work tree elsewhere, or deny it.
result<void> settle_work_tree(const fs::path& file) {
  const auto settings = small_git_file(file);
  std::string kept;
  for_each_setting(settings, [&](const std::string& line, const auto& section,
                                 const auto& key) {
    if (section != "core" || (key != "worktree" && key != "bare"))
      kept.append(line).push_back('\n');
  });
  return kept == settings ? result<void>{} : replace_file(file, kept);
}

bool is_under_any(const std::string& path,
                  std::initializer_list<std::string_view> names) {
  return std::ranges::any_of(names, [&](std::string_view name) {
    return path.starts_with(name) &&
           (path.size() == name.size() || path[name.size()] == '/');
  });
}

/// The parts of a repository that all of its worktrees share.
bool is_common_to_worktrees(const std::string& path, bool) {
  return path == "logs" ||
         (is_under_any(path, {"objects", "refs", "packed-refs", "logs/refs",
                              "config", "info", "hooks", "shallow", "lfs"}) &&
          !is_under_any(path, {"refs/bisect", "refs/worktree", "refs/rewritten",
                               "info/sparse-checkout"}));
}

bool is_of_this_worktree(const std::string& path, bool) {
  return !is_under_any(
      path, {"commondir", "gitdir", "locked", "worktrees", "modules"});
}

result<void> copy_git_files(const fs::path& from, guest::entry_filter wanted,
                            tree& to, const std::atomic<bool>& stop) {
  folder_tree source{from, std::move(wanted)};
  return source.list("").and_then([&](manifest all) {
    // A link could lead a write back to the user's repository.
    std::erase_if(all, [](const tree_entry& entry) {
      return entry.is == entry_kind::link || entry.path.ends_with(".lock");
    });
    return copy_entries(all, source, to, stop);
  });
}

} // namespace

std::string git_folder::setting(std::string_view section,
                                std::string_view key) const {
  const auto its_own = setting_in(own / "config.worktree", section, key);
  return its_own.empty() ? setting_in(common / "config", section, key)
                         : its_own;
}

bool git_folder::points_back_to(const fs::path& top) const {
  const auto named =
      is_linked()
          ? named_from(own, small_git_file(own / "gitdir")).parent_path()
          : named_from(own, setting("core", "worktree"));
  std::error_code ignored;
  return !named.empty() && fs::equivalent(named, top, ignored);
}

std::optional<git_folder> git_folder_of(const fs::path& top) {
  constexpr std::string_view label = "gitdir:";
  std::error_code ignored;
  auto own = top / ".git";
  if (!fs::is_directory(own, ignored)) {
    const auto pointer = small_git_file(own);
    if (!pointer.starts_with(label))
      return std::nullopt;
    own = named_from(top, std::string_view{pointer}.substr(label.size()));
    if (own.empty())
      return std::nullopt;
  }
  const auto common = named_from(own, small_git_file(own / "commondir"));
  return git_folder{own, common.empty() ? own : common};
}

result<void> copy_repository(const git_folder& from, const fs::path& to,
                             const std::atomic<bool>& stop) {
  folder_tree copy{to};
  return (from.is_linked()
              ? copy_git_files(from.common, is_common_to_worktrees, copy, stop)
              : result<void>{})
      .and_then([&] {
        return copy_git_files(from.own, is_of_this_worktree, copy, stop);
      })
      .and_then([&] { return settle_work_tree(to / "config"); })
      .and_then([&] { return settle_work_tree(to / "config.worktree"); });
}

} // namespace troupe::core
