// `troupe validate`: loads workflows and reports their problems, but runs
// nothing.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace troupe::core::cli {

int validate(arguments& given, const environment&) {
  if (!load_defaults_or_report(given))
    return exit_bad_input;
  int status = exit_succeeded;
  for (const auto& file : given.files) {
    const auto [flow, problems] = config::load_flow(file, given.loading);
    print_problems(problems);
    if (!flow)
      status = exit_bad_input;
    else if (!print_result(file + ": ok\n"))
      return exit_failed;
  }
  return status;
}

} // namespace troupe::core::cli
