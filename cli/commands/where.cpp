// `troupe where`: says where a workflow's tools and loops would run.

#include "cli/commands.hpp"
#include "cli/doctor/trial_sandbox.hpp"
#include "cli/terminal.hpp"
#include "flows/placement_map.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::cli {

int where(arguments& given, const environment& host) {
  if (!load_defaults_or_report(given))
    return exit_bad_input;
  const auto [flow, problems] =
      config::load_flow(given.files.front(), given.loading);
  print_problems(problems);
  if (!flow)
    return exit_bad_input;
  const auto [prose, facts] = where_does_it_run(
      *flow, given.loading.catalogue, [&](const placement& forked) {
        // A container is left to the doctor, since it needs an engine and an
        // image.
        auto expected = expected_fork_way(forked);
        if (!forked.has(ability::forks_by_overlay) ||
            forked.traits->honours("image"))
          return expected;
        return try_fork(forked.provider_of_branches(), forked.asked->settings,
                        builtin_services(host, given.added), host, {})
            .value_or(expected);
      });
  return print_result(given.json ? to_json(facts) + "\n" : printable(prose))
             ? exit_succeeded
             : exit_failed;
}

} // namespace troupe::core::cli
