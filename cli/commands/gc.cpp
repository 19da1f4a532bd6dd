// `troupe gc`: reclaims orphaned sandboxes and prunes old runs and caches.

#include <set>

#include <fmt/format.h>

#include "cli/list_output.hpp"
#include "cli/sandbox_inventory.hpp"
#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
#include "providers/reclaim_lease.hpp"
#include "providers/state/run_list.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/setup_cache.hpp"

namespace troupe::core::cli {
namespace {

/// Returns the run whose folder contains `folder`. A sandbox may be working in
/// place in a workspace that an old run has kept, and that run must not be
/// pruned.
std::string run_that_holds(const std::filesystem::path& folder,
                           const environment& host) {
  std::error_code ignored;
  const auto way = folder.lexically_relative(
      weakly_canonical(config::state_directory(host) / "runs", ignored));
  return way.empty() ? "" : run_of_folder(way.begin()->native());
}

int reclaim_orphans(const arguments& given, const environment& host,
                    std::set<std::string>& runs_with_leases, bool& did_any) {
  int status = exit_succeeded;
  for (const auto& found : find_sandboxes(host)) {
    result<bool> gone = false;
    if (found.is == found_lease::standing::unreadable)
      gone = fail(found.problem);
    else if (found.is == found_lease::standing::stray)
      gone = given.dry_run ? true : reclaim_orphan(found, host);
    if (!gone) {
      print_problems({{.what = gone.error().message}});
      status = exit_unreleased;
    }
    if (gone.value_or(false))
      print_removed(given.dry_run ? "would reclaim" : "reclaimed", found);
    else
      runs_with_leases.insert(
          {found.terms.run, run_that_holds(found.terms.project, host)});
    did_any = did_any || gone.value_or(true);
  }
  return status;
}

bool is_old(std::time_t when, const arguments& given) {
  return std::difftime(std::time(nullptr), when) / 86400 >=
         given.older_than_days;
}

/// Lists every entry of the cache, and prunes the old and the unfinished.
int prune_cache(const arguments& given, const environment& host,
                bool& did_any) {
  int status = exit_succeeded;
  for (const auto& entry : list_cache(config::state_directory(host))) {
    result<bool> pruned = !entry.facts || is_old(entry.last_used, given);
    if (*pruned && !given.dry_run)
      pruned = prune_cache_entry(entry, host);
    did_any = did_any || pruned.value_or(true);
    if (!pruned) {
      print_problems({{.what = pruned.error().message}});
      status = exit_failed;
      continue;
    }
    print_result(printable(
        fmt::format("{} cache {} ({}, last used {})\n",
                    !*pruned        ? "kept"
                    : given.dry_run ? "would prune"
                                    : "pruned",
                    entry.folder.filename().string().substr(0, 12),
                    entry.facts ? entry.facts->description : "unfinished",
                    local_time(entry.last_used))));
  }
  return status;
}

} // namespace

int gc(arguments& given, const environment& host) {
  std::set<std::string> runs_with_leases;
  bool did_any = false;
  int status = reclaim_orphans(given, host, runs_with_leases, did_any);
  const auto state = config::state_directory(host);
  for (const auto& old : list_runs(state)) {
    if (!is_old(old.last_written, given) || old.status == "running" ||
        runs_with_leases.contains(old.id))
      continue;
    const auto pruned = given.dry_run ? true : prune_run(state, old);
    did_any = did_any || pruned.value_or(true);
    if (!pruned) {
      print_problems({{.what = pruned.error().message}});
      status = std::max<int>(status, exit_failed);
    } else if (*pruned) {
      print_result(fmt::format("{} run {} ({}, last written {})\n",
                               given.dry_run ? "would prune" : "pruned", old.id,
                               old.status, local_time(old.last_written)));
    }
  }
  status = std::max(status, prune_cache(given, host, did_any));
  if (!did_any)
    print_note("There is nothing to remove.\n");
  return status;
}

} // namespace troupe::core::cli
