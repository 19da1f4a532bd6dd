#include "providers/workspace/tracked_files.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "providers/io/host_files.hpp"
#include "providers/workspace/git_index.hpp"
#include "providers/workspace/ignore_rules.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

ignore_rules rules_of_project(const fs::path& top) {
  return ignore_rules{top, [](const fs::path& folder) {
                        const auto found = git_folder_of(folder);
                        return found ? found->common / "info/exclude"
                                     : fs::path{};
                      }};
}

/// What git would track of a folder, by the repository that it lies in, if any.
class tracked_files {
public:
  explicit tracked_files(const fs::path& folder)
      : rules(rules_of_project(folder)), top_(folder) {
    auto top = folder;
    while (top.has_relative_path() &&
           ::access((top / ".git").c_str(), F_OK) != 0)
      top = top.parent_path();
    if (top == folder || !top.has_relative_path())
      return;
    // A repository that ignores the whole folder has nothing to say about it.
    const auto inner = folder.lexically_relative(top).string();
    auto outer = rules_of_project(top);
    if (outer.cover(inner, true) && !outer.failure())
      return;
    prefix_ = inner + "/";
    rules = std::move(outer);
    top_ = top;
  }

  bool include(const std::string& inside, bool is_folder) {
    const auto path = prefix_ + inside;
    if (!(entered_ignored_ ? rules.cover(path, is_folder)
                           : rules.name(path, is_folder)))
      return true;
    // An ignored file is still tracked after `git add --force`.
    const bool added = is_staged(path, is_folder);
    entered_ignored_ = entered_ignored_ || (added && is_folder);
    return added;
  }

  ignore_rules rules;
  std::vector<std::string> warnings;

private:
  /// Asks each repository above the path, since a submodule has its own index.
  bool is_staged(const std::string& path, bool is_folder) {
    for (std::size_t start = 0;;) {
      const auto& staged = staged_in(path.substr(0, start));
      const auto name = path.substr(start);
      const auto inside = std::ranges::lower_bound(staged, name + "/");
      if (std::ranges::binary_search(staged, name) ||
          (is_folder && inside != staged.end() &&
           inside->starts_with(name + "/")))
        return true;
      start = path.find('/', start) + 1;
      if (start == 0)
        return false;
    }
  }

  const std::vector<std::string>& staged_in(const std::string& folder) {
    const auto [known, is_new] = staged_.try_emplace(folder);
    const auto repository =
        is_new ? git_folder_of(top_ / folder) : std::nullopt;
    if (!repository)
      return known->second;
    if (auto paths = staged_paths(*repository))
      known->second = std::move(*paths);
    else
      warnings.push_back("files that git tracks but ignores are not seeded: " +
                         paths.error().message);
    return known->second;
  }

  fs::path top_;
  std::string prefix_;
  std::map<std::string, std::vector<std::string>> staged_;
  bool entered_ignored_ = false;
};

/// Gives the copy of a folder whose `.git` is a file a repository of its own.
/// `inside` is empty for the top of the project.
result<void> give_own_repository(const fs::path& root, const fs::path& inside,
                                 const fs::path& workspace,
                                 std::vector<std::string>& warnings,
                                 const std::atomic<bool>& stop) {
  const auto top = inside.empty() ? root : root / inside;
  const auto found = git_folder_of(top);
  // A worktree inside the project would be a second copy of the whole history.
  if (!inside.empty() && (!found || found->is_linked()))
    return {};
  std::error_code ignored;
  const char* why_not =
      !found ? "its .git names no repository"
      : !found->points_back_to(top)
          ? "the repository that its .git names does not name it in turn"
      : found->is_linked() && fs::exists(found->common / "reftable", ignored)
          ? "a worktree's reftable cannot be copied"
          : nullptr;
  if (why_not == nullptr)
    return copy_repository(*found, workspace / inside / ".git", stop);
  warnings.push_back(fmt::format("{} is seeded without git, because {}",
                                 top.string(), why_not));
  return {};
}

/// Whether a submodule's `.git` file leads, in a copy too, into the project's
/// own `.git` folder.
bool leads_into_copy(const fs::path& root, const std::string& path) {
  constexpr std::string_view label = "gitdir: ";
  std::error_code ignored;
  if (!fs::is_directory(fs::symlink_status(root / ".git", ignored)) ||
      !fs::is_regular_file(fs::symlink_status(root / path, ignored)))
    return false;
  const auto pointer = read_bytes(root / path, 4096).value_or("");
  return pointer.starts_with(label) &&
         (fs::path{path}.parent_path() / pointer.substr(label.size()))
             .lexically_normal()
             .string()
             .starts_with(".git/modules/");
}

/// Whether this folder is a repository's list of its linked worktrees. The list
/// holds the user's own paths, which git in a copy would act on.
bool lists_worktrees(const fs::path& folder) {
  std::error_code ignored;
  return folder.filename() == "worktrees" &&
         fs::exists(folder.parent_path() / "HEAD", ignored) &&
         fs::exists(folder.parent_path() / "objects", ignored);
}

} // namespace

bool in_a_git_folder(const std::string& path) {
  return ("/" + path + "/").find("/.git/") != std::string::npos;
}

result<std::vector<std::string>>
copy_project(const fs::path& root, const guest::entry_filter& wanted, tree& to,
             const fs::path& workspace, const std::atomic<bool>& stop) {
  tracked_files tracked{root};
  std::vector<fs::path> pointing_outside;
  const auto is_copied = [&](const std::string& path, bool is_folder) {
    if (!wanted(path, is_folder))
      return false;
    if (!in_a_git_folder(path))
      return tracked.include(path, is_folder);
    if (is_folder && lists_worktrees(root / path))
      return false;
    if (is_folder || path.starts_with(".git/"))
      return path.starts_with(".git/") || path == ".git";
    if (leads_into_copy(root, path))
      return true;
    pointing_outside.push_back(fs::path{path}.parent_path());
    return false;
  };
  folder_tree source{root, is_copied};
  auto done = source.list("").and_then([&](const manifest& all) {
    const auto& unread = tracked.rules.failure();
    return unread ? result<void>{fail(*unread)}
                  : copy_entries(all, source, to, stop);
  });
  for (const auto& inside : pointing_outside)
    if (done)
      done =
          give_own_repository(root, inside, workspace, tracked.warnings, stop);
  return done.map([&] { return std::move(tracked.warnings); });
}

} // namespace troupe::core
