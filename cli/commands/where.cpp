// `troupe where`: says where a workflow's tools and loops would run.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "flows/placement_report.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::cli {

int where(arguments& given, const environment&) {
  if (!load_defaults_or_report(given))
    return exit_bad_input;
  const auto [flow, problems] =
      config::load_flow(given.files.front(), given.loading);
  print_problems(problems);
  if (!flow)
    return exit_bad_input;
  const auto [prose, facts] = where_does_it_run(*flow, given.loading.catalogue);
  return print_result(given.json ? to_json(facts) + "\n" : printable(prose))
             ? exit_succeeded
             : exit_failed;
}

} // namespace troupe::core::cli
