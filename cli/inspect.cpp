// The commands that only look at a file.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "flows/whereabouts.hpp"
#include "messages/values/text.hpp"

namespace troupe::cli {

int validate(const arguments& given) {
  int status = exit_succeeded;
  for (const auto& file : given.files) {
    const auto [whole, problems] = config::load_flow(file, given.loading);
    print_problems(problems);
    if (!whole)
      status = exit_bad_input;
    else if (!print_result(file + ": ok\n"))
      return exit_failed;
  }
  return status;
}

int where(const arguments& given) {
  const auto [whole, problems] =
      config::load_flow(given.files.front(), given.loading);
  print_problems(problems);
  if (!whole)
    return exit_bad_input;
  const auto [prose, facts] = where_does_it_run(*whole, given.loading.names);
  return print_result(given.json ? to_json(facts) + "\n" : printable(prose))
             ? exit_succeeded
             : exit_failed;
}

} // namespace troupe::cli
