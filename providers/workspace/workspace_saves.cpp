#include "providers/workspace/workspace_saves.hpp"

#include <set>
#include <sstream>

#include <fmt/format.h>
#include <sys/stat.h>

#include "providers/guest/folder.hpp"
#include "providers/io/host_files.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr int save_format_version = 1;

result<void> write_point(const fs::path& file, const save_point& point) {
  return replace_file(file, fmt::format("{} {} {} {}", save_format_version,
                                        static_cast<int>(point.is), point.calls,
                                        point.sandbox));
}

/// The folder that a save's files wait in.
class arrivals final : public tree {
public:
  explicit arrivals(const fs::path& folder)
      : saving_(folder / "saving"), files_(saving_ / "changes") {
    guest::remove_tree(AT_FDCWD, saving_);
    ::mkdir(saving_.c_str(), 0700);
    ::mkdir((saving_ / "changes").c_str(), 0700);
  }

  /// Nothing is left of a save that was not committed.
  ~arrivals() override {
    if (!holds_changes(saving_))
      guest::remove_tree(AT_FDCWD, saving_);
  }

  result<manifest> list(const std::string&) override { return {}; }
  result<void> read(std::vector<chunk>&) override { return {}; }
  result<void> write(const std::vector<chunk>& chunks) override {
    auto written = files_.write(chunks);
    has_failed = has_failed || !written;
    return written;
  }

  bool has_failed = false;

private:
  fs::path saving_;
  folder_tree files_;
};

/// The new and changed entries, and the folders that hold them.
manifest to_fetch(const manifest& changes, const manifest& now) {
  std::vector<std::string> paths;
  for (const auto& entry : changes)
    if (entry.is != entry_kind::deleted)
      paths.push_back(entry.path);
  const auto above = folders_above(paths);
  std::set<std::string_view> wanted{paths.begin(), paths.end()};
  wanted.insert(above.begin(), above.end());
  manifest found;
  std::ranges::copy_if(
      now, std::back_inserter(found),
      [&](const tree_entry& entry) { return wanted.contains(entry.path); });
  return found;
}

/// Takes out the small files that were written last. They are quick to read,
/// and are those that the next call is likeliest to change.
manifest take_newest(manifest& entries) {
  constexpr std::size_t most_files = 256;
  std::uint64_t room = 1U << 20U;
  std::vector<const tree_entry*> files;
  for (const auto& entry : entries)
    if (entry.is == entry_kind::file)
      files.push_back(&entry);
  std::ranges::sort(files, std::greater{}, &tree_entry::modified);
  manifest taken;
  std::set<std::string> paths;
  for (const auto* file : files)
    if (taken.size() < most_files && file->size <= room) {
      room -= file->size;
      paths.insert(taken.emplace_back(*file).path);
    }
  std::erase_if(entries, [&](const tree_entry& entry) {
    return paths.contains(entry.path);
  });
  return taken;
}

result<void> check_unchanged(const manifest& fetched, tree& remote) {
  manifest files;
  std::vector<std::string> paths;
  for (const auto& entry : fetched)
    if (entry.is == entry_kind::file)
      paths.push_back(files.emplace_back(entry).path);
  if (paths.empty())
    return {};
  return remote.look_up(paths).and_then([&](const manifest& now) {
    return std::ranges::all_of(changes_between(now, files),
                               [](const tree_entry& entry) {
                                 return entry.is == entry_kind::deleted;
                               })
               ? result<void>{}
               : fail("a later call has changed its files", fault::transient);
  });
}

} // namespace

std::optional<save_point> saved_point_in(const fs::path& folder) {
  auto text = holds_changes(folder / "saving")
                  ? read_bytes(folder / "saving/point", 4096)
                  : fail("");
  if (!text)
    text = read_bytes(folder / "saved", 4096);
  std::istringstream words{text.value_or("")};
  int version = 0;
  int kind = 0;
  save_point point;
  if (!(words >> version >> kind >> point.calls >> std::ws) ||
      !std::getline(words, point.sandbox) || version != save_format_version)
    return std::nullopt;
  point.is = static_cast<save_point::holding>(kind);
  return point;
}

/// Each stage may be repeated after a kill. The deletions are struck off before
/// anything moves, or they could take what had been moved.
result<void> workspace_saves::finish_last() const {
  const auto saving = spec_.folder / "saving";
  if (std::error_code ignored;
      !holds_changes(saving) || !exists(saving / "point", ignored))
    return {};
  const auto changes = changes_in(saving);
  if (!changes)
    return fail(changes.error());
  std::set<std::string_view> deleted;
  for (const auto& entry : *changes)
    if (entry.is == entry_kind::deleted)
      deleted.insert(entry.path);
  std::vector<chunk> deletions;
  std::vector<chunk> moves;
  for (const auto& entry : *changes) {
    const auto path = "workspace/" + entry.path;
    if (entry.is == entry_kind::folder)
      moves.push_back({{path, entry.is, entry.mode}});
    else if (entry.is != entry_kind::deleted)
      moves.push_back({{.path = path,
                        .is = entry_kind::moved,
                        .target = "saving/changes/" + entry.path}});
    else if (!deleted.contains(fs::path{entry.path}.parent_path().native()))
      deletions.push_back({{path, entry.is}});
  }
  moves.push_back(
      {{.path = "saved", .is = entry_kind::moved, .target = "saving/point"}});
  moves.push_back({{"saving", entry_kind::deleted}});
  folder_tree own{spec_.folder};
  return own.write(deletions)
      .and_then([&] {
        return ::truncate((saving / "deleted").c_str(), 0) == 0
                   ? result<void>{}
                   : guest::fail_on(saving.native());
      })
      .and_then([&] { return own.write(moves); });
}

result<void> workspace_saves::begin() const {
  return write_point(spec_.folder / "saved",
                     {spec_.earlier == earlier_sandbox::none
                          ? save_point::holding::seed
                          : save_point::holding::some_calls,
                      spec_.calls_before.value_or(0), spec_.name});
}

result<void> workspace_saves::commit(save_point::holding is,
                                     std::uint64_t calls,
                                     const manifest& changes) {
  const auto saving = spec_.folder / "saving";
  manifest deleted;
  std::ranges::copy_if(
      changes, std::back_inserter(deleted),
      [](const tree_entry& entry) { return entry.is == entry_kind::deleted; });
  return write_point(saving / "point", {is, calls, spec_.name})
      .and_then([&] { return write_deleted(saving, deleted); })
      .and_then([&] { return finish_last(); })
      .map([&] {
        has_unsaved_merge_ = false;
        for (const auto& fork : std::exchange(merged_, {}))
          discard_fork(fork);
      });
}

result<void> workspace_saves::save(const manifest& before,
                                   const save_workspace& call, tree& remote,
                                   const std::atomic<bool>& stop) {
  if (auto finished = finish_last(); !finished)
    return finished;
  const auto changes = changes_between(before, *call.listed);
  auto wanted = to_fetch(changes, *call.listed);
  std::uint64_t bytes = 0;
  for (const auto& entry : wanted)
    bytes += entry.size;
  if (bytes > most_taken_out)
    return fail("its changes are over the limit of 2 GiB");
  arrivals fetched{spec_.folder};
  return copy_entries(call.resume_calls ? take_newest(wanted) : manifest{},
                      remote, fetched, stop)
      .and_then([&] {
        if (call.resume_calls)
          call.resume_calls();
        return copy_entries(wanted, remote, fetched, stop);
      })
      .and_then([&] {
        return *call.is_overtaken ? check_unchanged(wanted, remote)
                                  : result<void>{};
      })
      .and_then([&] {
        return commit(save_point::holding::some_calls, call.calls, changes);
      });
}

result<void> workspace_saves::save_all(const manifest& before,
                                       const manifest& now, tree& remote) {
  if (auto finished = finish_last(); !finished)
    return finished;
  const auto changes = changes_between(before, now);
  arrivals fetched{spec_.folder};
  auto copied = copy_out(to_fetch(changes, now), remote, fetched);
  // The earlier point is worth more than files that were cut short.
  if (!copied &&
      (fetched.has_failed || copied.error().kind == fault::sandbox_lost))
    return copied;
  return commit(copied ? save_point::holding::all_calls
                       : save_point::holding::a_mixture,
                0, changes)
      .and_then([&] { return copied; });
}

void workspace_saves::discard_when_saved(fs::path fork) {
  if (has_unsaved_merge_)
    merged_.push_back(std::move(fork));
  else
    discard_fork(fork);
}

} // namespace troupe::core
