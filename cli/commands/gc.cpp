// The commands that look after what runs leave behind.

#include <future>
#include <set>

#include <fmt/chrono.h>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
#include "providers/inventory.hpp"
#include "providers/reclaim_lease.hpp"
#include "providers/state/run_list.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core::cli {
namespace {

using standing = found_lease::standing;
using row = std::vector<std::string>;

std::string local_time(std::time_t when) {
  // A damaged record must not take the whole list with it.
  return when <= 0 || when > 250'000'000'000
             ? "-"
             : fmt::format("{:%Y-%m-%d %H:%M}", fmt::localtime(when));
}

std::string as_table(const std::vector<row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& cells : rows)
    for (std::size_t at = 0; at + 1 < cells.size(); ++at)
      widths[at] = std::max(widths[at], cells[at].size() + 2);
  std::string table;
  for (const auto& cells : rows) {
    for (std::size_t at = 0; at < cells.size(); ++at) {
      auto cell = printable(cells[at]);
      std::replace(cell.begin(), cell.end(), '\n', ' ');
      table += fmt::format("{:<{}}", cell, widths[at]);
    }
    table += '\n';
  }
  return table;
}

int print_list(const arguments& given, const value& list,
               const std::vector<row>& rows, std::string_view if_empty) {
  if (!given.json && list.empty()) {
    print_note(if_empty);
    return exit_succeeded;
  }
  return print_result(given.json ? to_json(list) + "\n" : as_table(rows))
             ? exit_succeeded
             : exit_failed;
}

std::vector<found_lease> leases_of(const environment& host) {
  return list_leases(config::state_directory(host) / "leases");
}

/// Hosted ones that have lost their lease, too.
std::vector<found_lease> sandboxes_of(const environment& host) {
  auto taken = take_inventory(config::state_directory(host) / "leases", host);
  for (const auto& warning : taken.warnings)
    print_problems({{.what = warning, .level = severity::warning}});
  return std::move(taken.sandboxes);
}

void say_it_is_gone(const char* verb, const found_lease& gone) {
  print_result(fmt::format("{} {}\n", verb, gone.terms.sandbox));
  if (gone.terms.foreign && gone.is != standing::live)
    print_problems({{.what = fmt::format(
                         "only the lease of {} is gone: troupe cannot remove a "
                         "sandbox of the provider '{}'",
                         gone.terms.sandbox, gone.terms.provider),
                     .level = severity::warning}});
}

/// Someone may be working in place in a workspace that an old run has kept.
std::string run_that_holds(const std::filesystem::path& folder,
                           const environment& host) {
  std::error_code ignored;
  const auto way = folder.lexically_relative(
      weakly_canonical(config::state_directory(host) / "runs", ignored));
  return way.empty() ? "" : run_of_folder(way.begin()->native());
}

int reclaim_strays(const arguments& given, const environment& host,
                   std::set<std::string>& runs_with_leases, bool& did_any) {
  int status = exit_succeeded;
  for (const auto& found : sandboxes_of(host)) {
    result<bool> gone = false;
    if (found.is == standing::unreadable)
      gone = fail(found.problem);
    else if (found.is == standing::stray)
      gone = given.dry_run ? true : reclaim_orphan(found, host);
    if (!gone) {
      print_problems({{.what = gone.error().message}});
      status = exit_unreleased;
    }
    if (gone.value_or(false))
      say_it_is_gone(given.dry_run ? "would reclaim" : "reclaimed", found);
    else
      runs_with_leases.insert(
          {found.terms.run, run_that_holds(found.terms.project, host)});
    did_any = did_any || gone.value_or(true);
  }
  return status;
}

} // namespace

int runs(arguments& given, const environment& host) {
  auto list = value::array();
  std::vector<row> rows{{"RUN", "STATUS", "STARTED", "TOKENS", "WORKFLOW"}};
  for (const auto& each : list_runs(config::state_directory(host))) {
    list.push_back({{"run", each.id},
                    {"status", each.status},
                    {"started", each.started},
                    {"name", each.name}});
    rows.push_back(
        {each.id, each.status, local_time(each.started),
         each.total_tokens > 0 ? std::to_string(each.total_tokens) : "-",
         each.name});
  }
  return print_list(given, list, rows, "There are no runs.\n");
}

int ps(arguments& given, const environment& host) {
  auto list = value::array();
  std::vector<row> rows{{"ID", "STATE", "CREATED", "OWNER", "WHERE"}};
  for (const auto& found : sandboxes_of(host)) {
    const auto& terms = found.terms;
    list.push_back({{"id", terms.sandbox},
                    {"state", to_string(found.is)},
                    {"run", terms.run},
                    {"provider", terms.provider},
                    {"created", terms.created},
                    {"pid", terms.owner}});
    rows.push_back({terms.sandbox, std::string{to_string(found.is)},
                    local_time(terms.created),
                    found.is == standing::live ? std::to_string(terms.owner)
                    : found.is == standing::elsewhere ? terms.machine
                                                      : "-",
                    found.problem.empty() ? terms.description : found.problem});
  }
  return print_list(given, list, rows, "There are no sandboxes.\n");
}

int stop(arguments& given, const environment& host) {
  auto chosen = leases_of(host);
  const auto is_called = [](const found_lease& found, const std::string& id) {
    return !id.empty() && (found.terms.sandbox == id || found.terms.run == id);
  };
  const auto is_known = [&](const std::string& id) {
    return std::any_of(chosen.begin(), chosen.end(),
                       [&](const auto& found) { return is_called(found, id); });
  };
  if (given.all ||
      !std::all_of(given.sandboxes.begin(), given.sandboxes.end(), is_known))
    chosen = sandboxes_of(host);
  diagnostics problems;
  if (!given.all && given.sandboxes.empty())
    problems.push_back({.what = "stop needs a sandbox's id, or --all",
                        .hint = "'troupe ps' lists them"});
  for (const auto& id : given.sandboxes)
    if (!is_known(id))
      problems.push_back(
          {.what = fmt::format("there is no sandbox named '{}'", excerpt(id)),
           .hint = "'troupe ps' lists them"});
  print_problems(problems);
  if (!problems.empty())
    return exit_bad_input;
  std::erase_if(chosen, [&](const found_lease& found) {
    return given.all ? found.is == standing::elsewhere
                     : std::none_of(given.sandboxes.begin(),
                                    given.sandboxes.end(), [&](const auto& id) {
                                      return is_called(found, id);
                                    });
  });

  std::vector<std::future<result<void>>> endings;
  endings.reserve(chosen.size());
  for (const auto& found : chosen)
    endings.push_back(std::async([&] {
      return given.force ? end_at_once(found, host) : end_sandbox(found, host);
    }));
  int status = exit_succeeded;
  for (std::size_t at = 0; at < chosen.size(); ++at) {
    if (const auto ended = endings[at].get()) {
      say_it_is_gone("stopped", chosen[at]);
    } else {
      print_problems({{.what = ended.error().message}});
      status = exit_unreleased;
    }
  }
  return status;
}

int gc(arguments& given, const environment& host) {
  std::set<std::string> runs_with_leases;
  bool did_any = false;
  int status = reclaim_strays(given, host, runs_with_leases, did_any);
  const auto state = config::state_directory(host);
  for (const auto& old : list_runs(state)) {
    const auto days =
        std::difftime(std::time(nullptr), old.last_written) / 86400;
    if (days < given.older_than_days || old.status == "running" ||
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
  if (!did_any)
    print_note("There is nothing to remove.\n");
  return status;
}

} // namespace troupe::core::cli
