// The commands that only look.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "flows/placement_report.hpp"
#include "messages/text/text.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/patch.hpp"

namespace troupe::core::cli {
namespace {

bool can_load(arguments& given) {
  const auto problems = prepare_to_load(given);
  print_problems(problems);
  return !has_errors(problems);
}

} // namespace

int validate(arguments& given, const environment&) {
  if (!can_load(given))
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

int where(arguments& given, const environment&) {
  if (!can_load(given))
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

int diff(arguments& given, const environment& host) {
  const auto state = config::state_directory(host);
  const auto patch = find_run(state, given.run).and_then([&](const auto& run) {
    return patch_of_run(state, run);
  });
  if (!patch) {
    print_problems({{.what = patch.error().message}});
    return exit_bad_input;
  }
  if (patch->text.empty() && patch->left_out.empty())
    print_note("troupe: that run changed nothing, or worked in place\n");
  for (const auto& why : patch->left_out)
    print_problems({{.what = "left out of the patch: " + why}});
  return print_result(patch->text) && patch->left_out.empty() ? exit_succeeded
                                                              : exit_failed;
}

} // namespace troupe::core::cli
