// `troupe resume`: loads a stored run's frozen workflow, and launches it again.

#include <fmt/format.h>

#include "cli/foreground_run.hpp"
#include "cli/frozen_settings.hpp"
#include "cli/terminal.hpp"

namespace troupe::core::cli {
namespace {

void warn_of_gaps(const claimed_run& run) {
  for (const auto& gap : run.gaps())
    print_problems({{.what = gap, .level = severity::warning}});
}

} // namespace

int resume(arguments& given, const environment& host) {
  const auto state = config::state_directory(host);
  const auto stopped_by = [&](const error& why) {
    const int status = refuse(given, {{.what = why.message}});
    return why.kind == fault::sandbox_lost ? exit_unreleased : status;
  };
  diagnostics wrong;
  const auto given_again = read_variables(given, wrong);
  if (has_errors(wrong))
    return refuse(given, wrong);
  auto run = claimed_run::claim(state, given.run, {run_origin::kind::command},
                                line_codec{secrets_in(host)}, host);
  if (!run)
    return stopped_by(run.error());
  auto known = recall_secrets(*run, given_again, host);
  if (!known)
    return stopped_by(known.error());
  if (auto result = run->earlier_success()) {
    if (!given.quiet)
      print_note("That run has already succeeded.\n");
    warn_of_gaps(*run);
    return conclude(given, {.result = std::move(*result), .has_steps = true});
  }

  // A relative path must be resolved before the current directory changes.
  if (given.events && given.events != "-")
    given.events = std::filesystem::absolute(*given.events);
  const auto keys = enter_run(*run, std::move(*known), given_again, host);
  if (!keys)
    return stopped_by(keys.error());
  const auto& settings = run->contents.settings;
  auto new_limits = frozen_limits(given);
  run_options options{.state_directory = state};
  for (const auto& id : given.approved)
    options.answers[id] = true;
  for (const auto& id : given.denied)
    if (options.answers.emplace(id, false).first->second)
      return stopped_by(
          {.message = "one question cannot be both approved and denied"});
  const auto run_environment = thaw(settings, host, *keys, given, options);
  if (!run_environment)
    return stopped_by(run->refusal(run_environment.error().message));
  if (const auto problems = prepare_to_load(given); has_errors(problems))
    return refuse(given, problems);
  auto loaded = config::load_flow(given.files.front(), given.loading);
  if (!loaded.flow)
    return refuse(given, loaded.problems);
  warn_of_gaps(*run);
  return run_workflow(
      {.flow = std::move(loaded.flow),
       .options = std::move(options),
       .journal = resumed_journal{std::move(*run), std::move(new_limits)},
       .codec = std::make_shared<const line_codec>(*keys)},
      given, *run_environment);
}

} // namespace troupe::core::cli
