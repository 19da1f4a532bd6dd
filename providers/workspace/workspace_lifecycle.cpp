#include "providers/workspace/workspace_lifecycle.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "messages/values/overloaded.hpp"
#include "providers/io/host_files.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/host_transfer.hpp"
#include "providers/workspace/merge.hpp"
#include "providers/workspace/overlay_layer.hpp"
#include "providers/workspace/patch.hpp"
#include "providers/workspace/staged_copy.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

} // namespace

result<void>
workspace_lifecycle::replace_with_base(tree& sandbox,
                                       const std::atomic<bool>& stop) {
  is_fresh_ = false;
  const auto base_folder = base_of(snapshot_of(spec_.folder));
  const auto emptied = [&](const manifest& present) {
    std::vector<chunk> deletions;
    for (const auto& entry : present)
      if (entry.path.find('/') == std::string::npos)
        deletions.push_back({{entry.path, entry_kind::deleted}});
    return sandbox.write(deletions);
  };
  folder_tree base{base_folder};
  // The folder of a sandbox that mounts it cannot be made anew.
  return sandbox.list("")
      .and_then(emptied)
      .and_then([&] { return base.list(""); })
      .and_then([&](manifest all) {
        as_seeded_ = std::move(all);
        if (where_ != workspace_is::elsewhere)
          return copy_entries(*as_seeded_, base, sandbox, stop);
        return open_branch(base_folder, spec_.folder, stop).and_then([&] {
          return send_to(sandbox, stop);
        });
      });
}

/// Only a `workdir` has files of its own, and so needs less than all.
result<manifest> workspace_lifecycle::to_send(tree& remote,
                                              const std::atomic<bool>& stop) {
  const auto& settings = spec_.settings;
  // The files of a kept `workdir` may be newer than the host's.
  if (is_resumed() && settings.keeps_its_workdir())
    return {};
  if (!settings.works_in_its_image())
    return as_seeded_.value_or(manifest{});
  const auto as_copied = [](manifest all) {
    for (auto& entry : all) {
      entry.touched = 0;
      entry.mode |= entry.is == entry_kind::folder ? 0700U : 0U;
    }
    return all;
  };
  return (is_fresh_ ? adopt(remote, stop) : result<void>{})
      .and_then([&] { return remote.list(""); })
      .map([&](manifest there) {
        return changes_between(as_copied(std::move(there)),
                               as_copied(as_seeded_.value_or(manifest{})));
      });
}

result<void> workspace_lifecycle::send_to(tree& remote,
                                          const std::atomic<bool>& stop) {
  if (where_ != workspace_is::elsewhere)
    return {};
  folder_tree own{workspace_};
  if (spec_.settings.keeps_its_workdir() &&
      spec_.earlier == earlier_sandbox::abandoned)
    warnings_.push_back(fmt::format(
        "what the run changed before it was interrupted is in {} on {}, but "
        "not in the copy that troupe diff reads",
        spec_.settings.workdir, spec_.settings.host));
  return to_send(remote, stop)
      .and_then([&](const manifest& entries) {
        const auto copy = [&](tree& to) {
          return copy_entries(entries, own, to, stop);
        };
        return spec_.settings.keeps_its_workdir()
                   ? copy_staged(entries, remote, spec_.folder,
                                 after_failure::nothing, copy)
                   : copy(remote);
      })
      .and_then([&] { return remote.list(""); })
      .and_then([&](manifest sent) {
        as_sent_ = std::move(sent);
        return spec_.calls_before ? saves_.begin() : result<void>{};
      })
      .map_error(prefixed("cannot copy the workspace into the sandbox"));
}

void workspace_lifecycle::take_back(tree& remote) {
  if (where_ == workspace_is::served && was_ready_ &&
      !spec_.settings.collect.empty()) {
    const auto listed =
        remote.list("").map([&](const manifest& now) { collect(now, remote); });
    if (!listed)
      note_failed_take_back(listed.error());
  }
  if (where_ != workspace_is::elsewhere || spec_.only_to_collect)
    return;
  collected_ = true;
  if (!as_sent_ || (spec_.disposable && spec_.settings.collect.empty()))
    return;
  const auto copied = remote.list("").and_then([&](const manifest& now) {
    auto all_copied =
        spec_.disposable ? result<void>{} : copy_back(now, remote);
    // Artifacts come from the sandbox, since a `workdir` holds files that the
    // host never had.
    collect(now, remote);
    return all_copied;
  });
  if (!copied)
    note_failed_take_back(copied.error());
}

result<void> workspace_lifecycle::copy_back(const manifest& now, tree& remote) {
  if (std::error_code ignored; !fs::exists(workspace_, ignored))
    return fail(workspace_.string() + " was deleted during the run");
  const auto before = as_sent_.value_or(manifest{});
  if (spec_.calls_before)
    return saves_.save_all(before, now, remote);
  const auto changes = changes_between(before, now);
  note_missing_baselines(changes);
  folder_tree own{workspace_};
  return copy_out(changes, remote, own);
}

sandbox_reply workspace_lifecycle::save(const save_workspace& call,
                                        tree& remote,
                                        const std::atomic<bool>& stop) {
  if (!as_sent_)
    return fail("the workspace is not on another machine");
  return saves_.save(*as_sent_, call, remote, stop)
      .map([&]() -> sandbox_answer {
        as_sent_ = *call.listed;
        return listing{};
      });
}

void workspace_lifecycle::note_failed_take_back(const error& why) {
  changes_lost_ = where_ == workspace_is::elsewhere;
  failure_ = (changes_lost_ ? "cannot copy all of the sandbox's changes back: "
                            : "cannot collect: ") +
             why.message;
}

void workspace_lifecycle::note_missing_baselines(const manifest& changes) {
  std::set<std::string_view> already_there;
  for (const auto& entry : *as_sent_)
    if (entry.is != entry_kind::folder)
      already_there.insert(entry.path);
  for (const auto& entry : *as_seeded_)
    already_there.erase(entry.path);
  const auto first =
      std::find_if(changes.begin(), changes.end(), [&](const auto& entry) {
        return already_there.contains(entry.path);
      });
  if (first != changes.end())
    warnings_.push_back(fmt::format(
        "files that were already in the workdir have changed, such as {}; "
        "troupe diff has no earlier copy of them",
        first->path));
}

sandbox_reply workspace_lifecycle::perform(const host_call& call, tree& sandbox,
                                           const std::atomic<bool>& stop) {
  const auto& project_folder = spec_.settings.project;
  return std::visit(
      overloaded{
          [&](const list_host_folder& list) {
            return transfer(list, project_folder);
          },
          [&](const copy_from_host& copy) {
            return transfer(copy, project_folder, sandbox, stop);
          },
          [&](const copy_to_host& copy) {
            auto copied =
                transfer(copy, sandbox, spec_.artifacts, spec_.folder, stop);
            left_artifacts_ = left_artifacts_ || copied.has_value();
            return copied;
          },
          [&](const collect_artifacts&) { return collect_now(sandbox, stop); },
          [&](const save_workspace& asked) {
            return save(asked, sandbox, stop);
          },
          [&](const discard_merged& merged) -> sandbox_reply {
            saves_.discard_when_saved(merged.folder);
            return listing{};
          },
          [](const auto&) -> sandbox_reply {
            return fail("this sandbox does not take this call");
          },
          [&](const merge_workspaces& merge) {
            saves_.note_merge();
            return merge_branches(merge.folder, merge.branches, sandbox, stop)
                .map([](std::vector<std::string> warnings) -> sandbox_answer {
                  return listing{std::move(warnings)};
                });
          },
      },
      call);
}

sandbox_reply workspace_lifecycle::collect_now(tree& sandbox,
                                               const std::atomic<bool>& stop) {
  return sandbox.list("").and_then(
      [&](const manifest& present) -> sandbox_reply {
        collect(present, sandbox, stop);
        warnings_.clear();
        if (const auto why = std::exchange(failure_, std::nullopt))
          return stop ? fail("cancelled", fault::cancelled) : fail(*why);
        return listing{};
      });
}

void workspace_lifecycle::collect(const manifest& present, tree& from,
                                  const std::atomic<bool>& stop) {
  const auto [found_any, unmatched, copied] =
      collector_.collect(present, from, in_place_ ? workspace_ : "", stop);
  for (const auto& pattern : unmatched)
    warnings_.push_back(
        fmt::format("nothing matches '{}' to collect", pattern));
  left_artifacts_ = left_artifacts_ || found_any;
  if (!copied)
    failure_ = fmt::format("cannot collect into {}: {}",
                           spec_.artifacts.string(), copied.error().message);
}

std::optional<fs::path> workspace_lifecycle::artifacts_left() const {
  return left_artifacts_ ? std::optional{spec_.artifacts} : std::nullopt;
}

/// Writes what the user gets of a branch that is not merged.
void workspace_lifecycle::keep_branch(const fs::path& base) {
  if (closed_branch files{base, spec_.folder};
      !collected_ && !spec_.settings.collect.empty()) {
    if (const auto present = files.list(""))
      collect(*present, files);
    else
      failure_ = "cannot collect: " + present.error().message;
  }
  const auto& target = spec_.origin.value_or(branch_origin{}).patch;
  if (target.empty())
    return;
  const auto written =
      patch_of_branch(base, spec_.folder).and_then([&](const patch& made) {
        for (const auto& why : made.left_out)
          warn(fmt::format("left out of {}: {}", target.string(), why));
        make_private_folders(target.parent_path());
        return replace_file(target, made.text);
      });
  if (!written)
    failure_ = "cannot keep its patch: " + written.error().message;
}

void workspace_lifecycle::finish_branch(sandbox_released& report) {
  if (spec_.disposable || (!was_ready_ && !is_resumed()))
    return discard_branch(spec_.folder);
  // A branch that is resumed after its step was merged has no files left.
  if (changes_lost_ ||
      (!was_ready_ && !(holds_a_branch(spec_.folder) &&
                        check_fork(snapshot_of(spec_.folder)))))
    return;
  const auto base = base_of(snapshot_of(spec_.folder));
  const auto closed = close_branch(
      base, spec_.folder,
      equals_its_base_ ? as_seeded_.value_or(manifest{}) : manifest{});
  if (!closed) {
    changes_lost_ = !check_layer(spec_.folder);
    failure_ = "cannot keep its changes: " + closed.error().message;
    return;
  }
  report.kept_files = spec_.folder;
  keep_branch(base);
}

void workspace_lifecycle::finish(sandbox_released& report) {
  if (spec_.origin || where_ == workspace_is::served) {
    report = {.unconfirmed = report.unconfirmed};
    if (spec_.origin)
      finish_branch(report);
    report.failure = failure_;
    report.warnings = warnings_;
    report.changes_lost = changes_lost_;
    report.artifacts = artifacts_left();
    return;
  }
  if (in_place_ && spec_.settings.collect.empty())
    return;
  std::error_code ignored;
  const bool was_deleted = report.failure.has_value();
  if (was_deleted)
    failure_ = report.failure;
  // The watchdog has already deleted a workspace that was empty.
  folder_tree own{workspace_};
  const auto present =
      fs::exists(workspace_, ignored) ? own.list("") : manifest{};
  const bool collects = !collected_ && !was_deleted &&
                        !spec_.settings.collect.empty() &&
                        (as_seeded_ || in_place_);
  if (collects && present)
    collect(*present, own);
  else if (collects)
    failure_ = "cannot collect: " + present.error().message;
  if (collects && spec_.only_to_collect &&
      spec_.earlier == earlier_sandbox::abandoned &&
      spec_.settings.keeps_its_workdir())
    warnings_.push_back("what the run changed before it was interrupted is not "
                        "collected: it is in " +
                        spec_.settings.workdir);
  report.failure = failure_;
  report.warnings = warnings_;
  report.changes_lost = changes_lost_;
  report.artifacts = artifacts_left();
  if (in_place_)
    return;
  report.unchanged.reset();
  if (spec_.disposable ||
      (!is_resumed() &&
       (!as_seeded_ ||
        (present && changes_between(*as_seeded_, *present).empty())))) {
    report.kept_files.reset();
    if (spec_.resumable && as_seeded_)
      report.unchanged = spec_.folder;
    else
      discard_workspace(spec_.folder);
  } else if (!was_deleted) {
    // An empty workspace shows that every file was deleted.
    std::ignore = make_workspace(workspace_);
    report.kept_files = workspace_;
  }
}

} // namespace troupe::core
