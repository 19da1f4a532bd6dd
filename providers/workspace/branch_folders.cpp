#include "providers/workspace/branch_folders.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "messages/values/random_uuid.hpp"
#include "providers/guest/folder.hpp"
#include "providers/io/host_files.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/git_merge.hpp"
#include "providers/workspace/overlay_layer.hpp"
#include "providers/workspace/staged_copy.hpp"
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

struct difference {
  manifest changed; ///< With the folders above, so that those keep their modes.
  manifest deleted; ///< Innermost first.
};

/// `is_alike` compares an entry of `before` with that of `after`.
template <class Compare>
difference difference_of(const manifest& before, const manifest& after,
                         Compare is_alike) {
  std::map<std::string_view, const tree_entry*> left;
  for (const auto& entry : before)
    left.emplace(entry.path, &entry);
  difference found;
  auto& changed = found.changed;
  // The walk is backwards, so that a folder comes right after the first thing
  // in it.
  for (auto entry = after.rbegin(); entry != after.rend(); ++entry) {
    const auto old = left.find(entry->path);
    const bool holds_a_change =
        !changed.empty() && changed.back().path.starts_with(entry->path + "/");
    if (old == left.end() || holds_a_change || !is_alike(*old->second, *entry))
      changed.push_back(*entry);
    if (old != left.end() && old->second->is == entry->is)
      left.erase(old);
  }
  std::ranges::reverse(changed);
  for (auto old = left.rbegin(); old != left.rend(); ++old)
    found.deleted.push_back(*old->second);
  return found;
}

/// The files of a listing whose next change would show in their times. A file
/// of the clock's last tick could change again within that tick.
std::map<std::string_view, const tree_entry*>
settled_files(const manifest& listed) {
  constexpr std::uint64_t longest_tick = 20'000'000;
  std::uint64_t newest = 0;
  for (const auto& entry : listed)
    newest = std::max(newest, entry.touched);
  std::map<std::string_view, const tree_entry*> settled;
  for (const auto& entry : listed)
    if (entry.is == entry_kind::file && entry.touched + longest_tick < newest)
      settled.emplace(entry.path, &entry);
  return settled;
}

result<void> close_copy(const fs::path& base, const fs::path& branch,
                        const manifest& as_opened) {
  const auto workspace = branch / "workspace";
  const auto before = folder_tree{base}.list("");
  const auto after = folder_tree{workspace}.list("");
  if (!before || !after)
    return fail((before ? after : before).error());
  const auto settled = settled_files(as_opened);
  const auto found = difference_of(
      *before, *after, [&](const tree_entry& old, const tree_entry& now) {
        const auto opened = settled.find(now.path);
        return (opened != settled.end() && *opened->second == now) ||
               are_alike(old, base, now, workspace);
      });
  return clone_entries(found.changed, workspace, branch / "changes", {},
                       guest::sharing::hard_link)
      .and_then([&](bool) { return write_deleted(branch, found.deleted); });
}

/// An overlay also copies up a file that was only opened for writing, so what
/// equals the base is taken out again.
result<void> close_layer(const fs::path& base, const fs::path& branch) {
  const auto changes = branch / "changes";
  const auto before = read_layer(base, branch, changes);
  const auto after = folder_tree{changes}.list("");
  if (!before || !after)
    return fail((before ? after : before).error());
  const auto found = difference_of(
      *before, *after, [&](const tree_entry& old, const tree_entry& now) {
        return are_alike(old, base, now, changes);
      });
  auto kept = found.changed.rbegin();
  for (auto entry = after->rbegin(); entry != after->rend(); ++entry)
    if (kept != found.changed.rend() && kept->path == entry->path)
      ++kept;
    else
      std::remove((changes / entry->path).c_str());
  return write_deleted(branch, found.deleted);
}

bool is_large(const manifest& all) {
  std::uint64_t bytes = 0;
  for (const auto& entry : all)
    bytes += entry.size;
  return all.size() >= 2000 || bytes >= 200U << 20U;
}

} // namespace

fs::path snapshot_of(const fs::path& branch) {
  const auto name = read_bytes(branch / "origin", 4096);
  return name ? branch.parent_path() / *name : branch.parent_path();
}

result<void> record_snapshot(const fs::path& item, const fs::path& snapshot) {
  return replace_file(item / "origin", snapshot.filename().native());
}

result<bool> copy_base(const fs::path& snapshot, tree& workspace,
                       const fs::path& on_host, const std::atomic<bool>& stop) {
  if (is_there(snapshot / "format"))
    return check_fork(snapshot).map([] { return false; });
  const auto base = base_of(snapshot);
  const auto copy_from = [&](tree& source, auto copy) {
    return recreate_folder(base)
        .and_then([&] { return source.list(""); })
        .and_then([&](const manifest& all) {
          return copy(all).map(
              [&](bool copied_bytes) { return copied_bytes && is_large(all); });
        });
  };
  result<bool> copied = fail("");
  if (folder_tree own{on_host}; !on_host.empty())
    copied = copy_from(own, [&](const manifest& all) {
      return clone_entries(all, on_host, base, stop);
    });
  // The sandbox can read what a container's root has closed to this user.
  if (!copied && !stop)
    copied = copy_from(workspace, [&](const manifest& all) {
      folder_tree target{base};
      return copy_out(all, workspace, target, stop).map([] { return true; });
    });
  if (stop)
    return fail("cancelled", fault::cancelled);
  return copied.and_then([&](bool is_slow) {
    return replace_file(snapshot / "format", fork_format_version).map([&] {
      return is_slow;
    });
  });
}

result<void> copy_scratch(const fs::path& snapshot, tree& scratch,
                          const std::atomic<bool>& stop) {
  guest::remove_tree(AT_FDCWD, scratch_of(snapshot));
  return scratch.list("").and_then([&](manifest all) {
    std::erase_if(all, [](const tree_entry& entry) {
      return entry.path.starts_with(".troupe-") ||
             (entry.path + "/")
                 .starts_with(fmt::format("{}/", kept_prefix.substr(1)));
    });
    folder_tree target{scratch_of(snapshot)};
    return copy_out(std::move(all), scratch, target, stop);
  });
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
  // What a kill leaves of the folder must not pass for whole.
  for (const char* mark : {"format", "deleted"})
    ::unlink((fork / mark).c_str());
  guest::remove_tree(AT_FDCWD, fork);
}

void discard_branch(const fs::path& branch) {
  discard_fork(branch);
  if (is_there(branch))
    ::rename(branch.c_str(), (branch.native() + "-" + random_uuid()).c_str());
}

bool holds_a_branch(const fs::path& branch) {
  return holds_changes(branch) || is_there(upper_of(branch)) ||
         is_there(branch / "workspace");
}

result<void> open_branch(const fs::path& base, const fs::path& branch,
                         const std::atomic<bool>& stop) {
  const auto folder = branch / "workspace";
  folder_tree workspace{folder};
  const bool was_closed = holds_changes(branch);
  discard_layer(branch);
  return recreate_folder(folder)
      .and_then([&] { return folder_tree{base}.list(""); })
      .and_then([&](const manifest& all) {
        return clone_entries(all, base, folder, stop);
      })
      .and_then([&](bool) {
        return was_closed ? apply_changes(branch, workspace) : result<void>{};
      })
      .map([&] { ::unlink((branch / "deleted").c_str()); });
}

result<void> close_branch(const fs::path& base, const fs::path& branch,
                          const manifest& as_opened) {
  if (holds_changes(branch))
    return {};
  if (!holds_a_branch(branch))
    return fail(fmt::format("the workspace in {} is gone", branch.string()));
  const bool is_a_layer = is_there(upper_of(branch));
  return recreate_folder(branch / "changes")
      .and_then([&] {
        return is_a_layer ? close_layer(base, branch)
                          : close_copy(base, branch, as_opened);
      })
      .map([&] {
        is_a_layer ? discard_layer(branch) : discard_workspace(branch);
      });
}

result<manifest> closed_branch::list(const std::string&) {
  const auto before = base_.list("");
  const auto changes = changes_in(branch_);
  if (!before || !changes)
    return fail((before ? changes : before).error());
  // In the order of paths, a folder is followed by all that it holds.
  std::map<fs::path, tree_entry> all;
  for (const auto* entries : {&*before, &*changes})
    for (const auto& entry : *entries)
      all.insert_or_assign(entry.path, entry);
  for (const auto& entry : *changes)
    changed_.insert(entry.path);
  manifest present;
  for (auto& [path, entry] : all)
    if (entry.is != entry_kind::deleted)
      present.push_back(std::move(entry));
  return present;
}

result<void> closed_branch::read(std::vector<chunk>& chunks) {
  for (auto& next : chunks) {
    std::vector one{std::move(next)};
    auto& holder = changed_.contains(one[0].of.path) ? changes_ : base_;
    auto done = holder.read(one);
    next = std::move(one[0]);
    if (!done)
      return done;
  }
  return {};
}

std::vector<std::string> folders_above(const std::vector<std::string>& paths) {
  std::set<std::string> folders;
  for (const auto& path : paths)
    for (auto end = path.rfind('/');
         end != path.npos && end > 0 &&
         folders.insert(path.substr(0, end)).second;)
      end = path.rfind('/', end - 1);
  return {folders.begin(), folders.end()};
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
    return copy_staged(
        all, to, folder, after_failure::nothing,
        [&](tree& drafts) { return copy_entries(all, from, drafts); });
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
