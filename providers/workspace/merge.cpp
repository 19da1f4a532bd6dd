#include "providers/workspace/merge.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "providers/guest/folder.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/git_merge.hpp"
#include "providers/workspace/ignore_rules.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

using entries_by_path = std::map<std::string, tree_entry>;

/// Of two entries with one path, the later wins.
entries_by_path by_path(const manifest& all) {
  entries_by_path index;
  for (const auto& entry : all)
    index[entry.path] = entry;
  return index;
}

tree_entry entry_at(const entries_by_path& all, const std::string& path) {
  const auto found = all.find(path);
  return found == all.end() ? tree_entry{path, entry_kind::deleted}
                            : found->second;
}

std::string above(const std::string& path) {
  const auto slash = path.rfind('/');
  return path.substr(0, slash == path.npos ? 0 : slash);
}

struct file_state {
  tree_entry entry;
  fs::path root; ///< The folder that holds the entry.

  bool is(entry_kind kind) const { return entry.is == kind; }
  bool is_like(const file_state& other) const {
    return are_alike(entry, root, other.entry, other.root);
  }

  std::optional<std::string> content() const {
    std::vector<chunk> whole{{entry, 0, entry.size}};
    if (!is(entry_kind::file) || entry.size > largest_payload ||
        !folder_tree{root}.read(whole) || !whole[0].failure.empty())
      return std::nullopt;
    return std::move(whole[0].data);
  }
};

/// Works the whole merge out on the host, before any of it is applied.
class merger {
public:
  merger(fs::path fork, const manifest& base, const manifest& shared)
      : fork_(std::move(fork)), base_(by_path(base)), shared_(by_path(shared)) {
  }

  /// Fetches the shared workspace's version of these paths, which steps beside
  /// the fan-out may have changed meanwhile.
  result<void> fetch(const std::set<std::string>& paths, tree& shared,
                     const std::atomic<bool>& stop) {
    manifest wanted;
    for (const auto& path : paths)
      if (const auto entry = entry_at(shared_, path);
          entry.is == entry_kind::file)
        wanted.push_back(entry);
    folder_tree copy{scratch() / "shared"};
    return copy_entries(wanted, shared, copy, stop);
  }

  void add(const std::string& branch, const entries_by_path& changes) {
    for (const auto& [path, entry] : changes) {
      const file_state base{entry_at(base_, path), base_of(fork_)};
      const file_state theirs{entry, fork_ / branch / "changes"};
      if (theirs.is(entry_kind::folder) && theirs.is_like(base))
        continue;
      auto& [ours, by] = outcome_at(path);
      by.push_back(branch);
      if (ours.is_like(base) || ours.is_like(theirs) ||
          (theirs.is(entry_kind::folder) &&
           (ours.is(entry_kind::folder) || ours.is(entry_kind::deleted))))
        ours = theirs;
      else if (!(theirs.is(entry_kind::deleted) &&
                 ours.is(entry_kind::folder)) &&
               !merge_lines(base, ours, theirs))
        note_conflict(path, theirs);
    }
  }

  /// Brings back each folder that one branch deleted and another put something
  /// into.
  void restore_folders() {
    std::set<std::string> paths;
    for (const auto& [path, made] : outcomes_)
      if (!made.state.is(entry_kind::deleted))
        paths.insert(path);
    for (const auto& [path, entry] : shared_)
      if (!outcomes_.contains(path) && outcomes_.contains(above(path)))
        paths.insert(path);
    for (const auto& path : paths)
      for (auto folder = above(path); !folder.empty(); folder = above(folder)) {
        auto& [state, by] = outcome_at(folder);
        if (state.is(entry_kind::deleted)) {
          state.entry = {folder, entry_kind::folder,
                         entry_at(base_, folder).mode};
        } else if (!state.is(entry_kind::folder) &&
                   conflicts_.insert(folder).second) {
          const auto& others = outcome_at(path).by;
          by.insert(by.end(), others.begin(), others.end());
        }
      }
  }

  result<void> write() {
    if (!conflicts_.empty())
      return fail(fmt::format(
          "its branches' changes conflict, so none was merged:{}\n"
          "Each branch's files are in {}, and what they began as in {}",
          list_of(conflicts_), (fork_ / "BRANCH/changes").string(),
          base_of(fork_).string()));
    const auto merged = fork_ / "merged";
    guest::remove_tree(AT_FDCWD, merged);
    auto done = make_workspace(merged / "changes");
    folder_tree changes{merged / "changes"};
    manifest deleted;
    for (const auto& [path, made] : outcomes_) {
      if (const auto now = entry_at(shared_, path);
          now.is != entry_kind::deleted && now.is != made.state.entry.is)
        deleted.push_back(now);
      if (done && !made.state.is(entry_kind::deleted)) {
        folder_tree from{made.state.root};
        done = made.state.is(entry_kind::file)
                   ? copy_entries({made.state.entry}, from, changes)
                   : changes.write({{made.state.entry}});
      }
    }
    std::ranges::reverse(deleted);
    return done.and_then([&] { return write_deleted(merged, deleted); });
  }

  std::vector<std::string> warnings() const {
    if (overridden_.empty())
      return {};
    return {"of these files, which .gitignore names, the last branch's version "
            "was taken:" +
            list_of(overridden_)};
  }

  fs::path scratch() const { return fork_ / "merging"; }

private:
  struct outcome {
    file_state state;
    std::vector<std::string> by;
  };

  outcome& outcome_at(const std::string& path) {
    return outcomes_
        .try_emplace(path,
                     outcome{{entry_at(shared_, path), scratch() / "shared"}})
        .first->second;
  }

  bool merge_lines(const file_state& base, file_state& ours,
                   const file_state& theirs) {
    const auto before = base.content();
    const auto one = ours.content();
    const auto other = theirs.content();
    const auto mode = ours.entry.mode == base.entry.mode ? theirs.entry.mode
                                                         : ours.entry.mode;
    if (!before || !one || !other ||
        (theirs.entry.mode != base.entry.mode && theirs.entry.mode != mode))
      return false;
    auto text = merge_texts(*before, *one, *other);
    if (!text)
      return false;
    const auto now = std::chrono::nanoseconds{
        std::chrono::system_clock::now().time_since_epoch()};
    ours = {{ours.entry.path, entry_kind::file, mode, text->size(),
             static_cast<std::uint64_t>(now.count())},
            scratch() / "lines"};
    return folder_tree{ours.root}
        .write({{ours.entry, 0, ours.entry.size, std::move(*text)}})
        .has_value();
  }

  /// A clash on an ignored file is no conflict, and the last branch wins: two
  /// builds seldom make the same bytes, and git would not look at them.
  void note_conflict(const std::string& path, const file_state& theirs) {
    if (!ignored_.cover(path, false))
      return void(conflicts_.insert(path));
    overridden_.insert(path);
    outcome_at(path).state = theirs;
  }

  std::string list_of(const std::set<std::string>& paths) const {
    constexpr std::size_t most_named = 20;
    std::string text;
    std::size_t named = 0;
    for (const auto& path : paths) {
      if (named++ == most_named)
        return text + fmt::format("\n  and {} more", paths.size() - most_named);
      auto by = outcomes_.at(path).by;
      const auto count = by.size();
      by.resize(std::min(count, most_named));
      text += fmt::format(
          "\n  {} ({} {}{})", path,
          count == 1 ? "a step outside, and branch" : "branches",
          fmt::join(by, ", "),
          count > most_named ? fmt::format(" and {} more", count - most_named)
                             : "");
    }
    return text;
  }

  fs::path fork_;
  entries_by_path base_;
  entries_by_path shared_;
  ignore_rules ignored_{base_of(fork_)};
  std::map<std::string, outcome> outcomes_;
  std::set<std::string> conflicts_;
  std::set<std::string> overridden_;
};

/// Adds what the shared workspace has in each folder that a branch deleted or
/// replaced, since a step beside the fan-out may have put something there.
result<manifest> with_insides(manifest found,
                              const std::vector<entries_by_path>& changes,
                              tree& shared) {
  constexpr std::size_t most_listed_apart = 64;
  const auto now = by_path(found);
  std::set<std::string> removed;
  for (const auto& of_a_branch : changes)
    for (const auto& [path, entry] : of_a_branch)
      if (entry.is != entry_kind::folder &&
          entry_at(now, path).is == entry_kind::folder)
        removed.insert(path);
  std::vector<std::string> outermost;
  for (const auto& path : removed)
    if (!removed.contains(above(path)))
      outermost.push_back(path);
  if (outermost.size() > most_listed_apart)
    return shared.list("");
  for (const auto& path : outermost) {
    const auto inside = shared.list(path);
    if (!inside)
      return fail(inside.error());
    found.insert(found.end(), inside->begin(), inside->end());
  }
  return found;
}

result<std::vector<std::string>>
compute_merge(const fs::path& fork, const std::vector<std::string>& branches,
              tree& shared, const std::atomic<bool>& stop) {
  std::vector<entries_by_path> changes;
  std::set<std::string> touched;
  for (const auto& name : branches) {
    const auto made = close_branch(base_of(fork), fork / name).and_then([&] {
      return changes_in(fork / name);
    });
    if (!made)
      return fail(fmt::format("cannot merge branch {}: {}", name,
                              made.error().message));
    for (const auto& each : changes.emplace_back(by_path(*made)))
      touched.insert(each.first);
  }
  std::vector<std::string> paths{touched.begin(), touched.end()};
  for (auto& folder : folders_above(paths))
    if (!touched.contains(folder))
      paths.push_back(std::move(folder));
  const auto base = folder_tree{base_of(fork)}.look_up(paths);
  const auto now = shared.look_up(paths).and_then([&](manifest found) {
    return with_insides(std::move(found), changes, shared);
  });
  if (!base || !now)
    return fail((base ? now : base).error());
  merger all{fork, *base, *now};
  const auto written =
      all.fetch(touched, shared, stop).and_then([&]() -> result<void> {
        for (std::size_t at = 0; at < branches.size(); ++at)
          all.add(branches[at], changes[at]);
        if (stop)
          return fail("cancelled", fault::cancelled);
        all.restore_folders();
        return all.write();
      });
  guest::remove_tree(AT_FDCWD, all.scratch());
  return written.map([&] { return all.warnings(); });
}

} // namespace

result<std::vector<std::string>>
merge_branches(const fs::path& fork, const std::vector<std::string>& branches,
               tree& shared, const std::atomic<bool>& stop) {
  using warnings = std::vector<std::string>;
  // A merge that was cut short is finished, not redone, since a new merge would
  // meet the old one's work.
  return check_fork(fork)
      .and_then([&] {
        return holds_changes(fork / "merged")
                   ? result<warnings>{}
                   : compute_merge(fork, branches, shared, stop);
      })
      .and_then([&](warnings given) {
        return apply_changes(fork / "merged", shared).map([&] {
          return std::move(given);
        });
      });
}

} // namespace troupe::core
