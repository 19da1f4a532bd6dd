#include <fmt/format.h>

#include "cli/foreground_run.hpp"
#include "cli/frozen_settings.hpp"
#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core::cli {
namespace {

shared_value read_input(const arguments& given, diagnostics& problems) {
  if (given.input != "-")
    return given.input ? share(*given.input) : nullptr;
  auto text = read_all(STDIN_FILENO, largest_payload);
  if (!text) {
    problems.push_back(
        {.what = "cannot read standard input: " + text.error().message});
    return nullptr;
  }
  // The last line's end is not part of the input, as with a shell's `$(...)`.
  if (text->ends_with('\n'))
    text->resize(text->size() - (text->ends_with("\r\n") ? 2 : 1));
  return share(std::move(*text));
}

} // namespace

int run(arguments& given, const environment& host) {
  auto problems = prepare_to_load(given);
  if (has_errors(problems))
    return refuse(given, problems);
  auto loaded = config::load_flow(given.files.front(), given.loading);
  problems.insert(problems.end(), loaded.problems.begin(),
                  loaded.problems.end());
  run_options options{.variables = read_variables(given, problems),
                      .launch_directory = given.loading.launch_directory,
                      .state_directory = config::state_directory(host)};
  if (!has_errors(problems))
    options.input = read_input(given, problems);
  if (!options.input && options.variables.contains("input"))
    options.input = options.variables["input"];
  if (has_errors(problems))
    return refuse(given, problems);
  print_problems(problems);

  auto keys = secrets_in(host);
  add_secrets_among(options.variables, keys);
  auto settings = freeze(given, options, host, keys);
  given.loading.files.reset();
  return run_workflow({.flow = std::move(loaded.flow),
                       .options = std::move(options),
                       .journal = new_journal{.settings = std::move(settings)},
                       .codec = std::make_shared<const line_codec>(keys)},
                      given, host);
}

} // namespace troupe::core::cli
