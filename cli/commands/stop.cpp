// `troupe stop`: ends sandboxes, whether or not their runs are alive.

#include <future>

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/sandbox_inventory.hpp"
#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
#include "providers/reclaim_lease.hpp"

namespace troupe::core::cli {

int stop(arguments& given, const environment& host) {
  auto chosen = list_leases(config::state_directory(host) / "leases");
  const auto has_id = [](const found_lease& found, const std::string& id) {
    return !id.empty() && (found.terms.sandbox == id || found.terms.run == id);
  };
  const auto is_known = [&](const std::string& id) {
    return std::any_of(chosen.begin(), chosen.end(),
                       [&](const auto& found) { return has_id(found, id); });
  };
  if (given.all ||
      !std::all_of(given.sandboxes.begin(), given.sandboxes.end(), is_known))
    chosen = find_sandboxes(host);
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
    return given.all ? found.is == found_lease::standing::elsewhere
                     : std::none_of(
                           given.sandboxes.begin(), given.sandboxes.end(),
                           [&](const auto& id) { return has_id(found, id); });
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
      print_removed("stopped", chosen[at]);
    } else {
      print_problems({{.what = ended.error().message}});
      status = exit_unreleased;
    }
  }
  return status;
}

} // namespace troupe::core::cli
