#include "providers/workspace/branch_folders.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/guest/folder.hpp"
#include "providers/io/host_files.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/git_merge.hpp"
#include "providers/workspace/tracked_files.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view fork_format_version = "1\n";

bool is_there(const fs::path& path) {
  return ::access(path.c_str(), F_OK) == 0;
}

result<void> recreate_folder(const fs::path& folder) {
  guest::remove_tree(AT_FDCWD, folder);
  return make_workspace(folder);
}

/// Writes what differs from `base`, with the folders above it, so that those
/// keep their modes.
result<void> write_changes(const fs::path& base, const manifest& before,
                           const fs::path& branch, const manifest& after) {
  const auto workspace = branch / "workspace";
  std::map<std::string_view, const tree_entry*> left;
  for (const auto& entry : before)
    left.emplace(entry.path, &entry);
  manifest changed;
  // The walk is backwards, so that a folder comes right after the first thing
  // in it.
  for (auto entry = after.rbegin(); entry != after.rend(); ++entry) {
    const auto old = left.find(entry->path);
    const bool holds_a_change =
        !changed.empty() && changed.back().path.starts_with(entry->path + "/");
    if (old == left.end() || holds_a_change ||
        !are_alike(*old->second, base, *entry, workspace))
      changed.push_back(*entry);
    if (old != left.end() && old->second->is == entry->is)
      left.erase(old);
  }
  std::ranges::reverse(changed);
  manifest deleted;
  for (auto old = left.rbegin(); old != left.rend(); ++old)
    deleted.push_back(*old->second);
  folder_tree from{workspace};
  folder_tree to{branch / "changes"};
  return recreate_folder(branch / "changes")
      .and_then([&] { return copy_entries(changed, from, to); })
      .and_then([&] { return write_deleted(branch, deleted); });
}

} // namespace

result<void> copy_base(const fs::path& fork, tree& shared,
                       const std::atomic<bool>& stop) {
  if (is_there(fork / "format"))
    return check_fork(fork);
  folder_tree base{base_of(fork)};
  return recreate_folder(base_of(fork))
      .and_then([&] { return shared.list(""); })
      .and_then([&](manifest all) {
        return copy_out(std::move(all), shared, base, stop);
      })
      .and_then(
          [&] { return replace_file(fork / "format", fork_format_version); });
}

result<void> check_fork(const fs::path& fork) {
  const auto format = read_bytes(fork / "format", 4096);
  if (!format)
    return fail(
        fmt::format("the private workspaces in {} are gone", fork.string()));
  if (*format != fork_format_version)
    return fail(
        fmt::format("{} is stored in format {}, which needs a newer troupe",
                    fork.string(), trim(*format)));
  return {};
}

void discard_fork(const fs::path& fork) {
  guest::remove_tree(AT_FDCWD, fork);
}

result<void> open_branch(const fs::path& base, const fs::path& branch,
                         const std::atomic<bool>& stop) {
  folder_tree from{base};
  folder_tree workspace{branch / "workspace"};
  const bool was_closed = holds_changes(branch);
  return recreate_folder(branch / "workspace")
      .and_then([&] { return from.list(""); })
      .and_then([&](const manifest& all) {
        return copy_entries(all, from, workspace, stop);
      })
      .and_then([&] {
        return was_closed ? apply_changes(branch, workspace) : result<void>{};
      })
      .map([&] { ::unlink((branch / "deleted").c_str()); });
}

result<void> close_branch(const fs::path& base, const fs::path& branch) {
  if (holds_changes(branch))
    return {};
  const auto before = folder_tree{base}.list("");
  const auto after = folder_tree{branch / "workspace"}.list("");
  if (!before || !after)
    return fail((before ? after : before).error());
  return write_changes(base, *before, branch, *after).map([&] {
    discard_workspace(branch);
  });
}

bool holds_changes(const fs::path& folder) {
  return is_there(folder / "deleted");
}

result<void> write_deleted(const fs::path& folder, const manifest& deleted) {
  std::string paths;
  for (const auto& entry : deleted)
    paths.append(entry.path).push_back('\0');
  return replace_file(folder / "deleted", paths);
}

result<manifest> changes_in(const fs::path& folder) {
  const descriptor file{
      ::open((folder / "deleted").c_str(), O_RDONLY | O_CLOEXEC)};
  const auto paths = read_all(file.get(), SIZE_MAX);
  const auto present = folder_tree{folder / "changes"}.list("");
  if (!paths || !present)
    return fail(fmt::format("cannot read the changes in {}", folder.string()));
  manifest all;
  for (std::size_t at = 0, end = 0;
       (end = paths->find('\0', at)) != paths->npos; at = end + 1)
    all.push_back({paths->substr(at, end - at), entry_kind::deleted});
  all.insert(all.end(), present->begin(), present->end());
  return all;
}

result<void> apply_changes(const fs::path& folder, tree& to) {
  folder_tree from{folder / "changes"};
  return changes_in(folder).and_then([&](manifest all) {
    // Only the outermost deletions are kept. A folder's deletion takes all that
    // is in it, and an inner deletion could meet a file if these changes have
    // been applied before.
    std::set<std::string> deleted;
    for (const auto& entry : all)
      if (entry.is == entry_kind::deleted)
        deleted.insert(entry.path);
    std::erase_if(all, [&](const tree_entry& entry) {
      return entry.is == entry_kind::deleted &&
             deleted.contains(fs::path{entry.path}.parent_path());
    });
    return copy_entries(all, from, to);
  });
}

bool are_alike(const tree_entry& first, const fs::path& first_root,
               const tree_entry& second, const fs::path& second_root) {
  if (first.is != second.is || first.target != second.target)
    return false;
  // A copy of a folder is always open to its owner.
  if (first.is != entry_kind::file)
    return first.is != entry_kind::folder ||
           (first.mode | 0700U) == (second.mode | 0700U);
  bool alike = first.mode == second.mode && first.size == second.size;
  constexpr std::uint64_t at_once = 1024 * 1024;
  for (std::uint64_t at = 0; alike && at < first.size; at += at_once) {
    std::vector<chunk> one{{first, at, std::min(at_once, first.size - at)}};
    auto other = one;
    alike = folder_tree{first_root}.read(one) &&
            folder_tree{second_root}.read(other) && one[0].failure.empty() &&
            one[0].data == other[0].data;
  }
  // Even `git status` writes its index anew, with the times of this copy.
  return alike ||
         (in_a_git_folder(first.path) && first.path.ends_with("/index") &&
          stage_the_same(first_root / first.path, second_root / second.path));
}

} // namespace troupe::core
