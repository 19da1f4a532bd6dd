#include "cli/foreground_run.hpp"
#include "cli/frozen_settings.hpp"
#include "cli/terminal.hpp"
#include "providers/reclaim_lease.hpp"
#include "providers/state/runs.hpp"
#include "runtime/run_journal.hpp"

namespace troupe::core::cli {
namespace {

namespace fs = std::filesystem;

run_result result_in(const journal_contents& contents, const std::string& run) {
  run_result result{.run = run,
                    .state = status::succeeded,
                    .usage_by_agent = contents.replay.usage_by_agent};
  if (const auto output = contents.replay.lookup("", output_checkpoint))
    result.output = to_text(*output);
  for (const auto& agent : result.usage_by_agent)
    result.usage.add(agent.second.tokens, agent.second.calls);
  return result;
}

void warn_of_gaps(const claimed_run& run) {
  for (const auto& gap : run.gaps())
    print_problems({{.what = gap, .level = severity::warning}});
}

} // namespace

int resume(arguments& given, const environment& host) {
  const auto state = config::state_directory(host);
  const auto stopped_by = [&](const error& why) {
    return refuse(given, {{.what = why.message}});
  };
  const auto known_keys = secrets_in(host);
  auto run = claimed_run::claim(state, given.run, line_codec{known_keys});
  if (!run)
    return stopped_by(run.error());
  const auto cannot = [&](const std::string& why) {
    return stopped_by(run->refusal(why));
  };
  const auto& contents = run->contents;
  if (field(contents.settings, "embedded") == true)
    return cannot("a program began it through the library, and only that "
                  "program has its flow");
  if (field(contents.settings, "offered") == true)
    return cannot("it only offered a sandbox, and has no steps");
  if (const auto gone = end_sandboxes_of(run->id, leases_folder(state), host);
      !gone) {
    cannot(gone.error().message);
    return exit_unreleased;
  }
  if (text_field(contents.ending, "status") == to_string(status::succeeded)) {
    if (!given.quiet)
      print_note("That run has already succeeded.\n");
    warn_of_gaps(*run);
    return conclude(
        given, {.result = result_in(contents, run->id), .has_steps = true});
  }

  if (given.events)
    given.events = fs::absolute(*given.events);
  const auto keys = return_to(contents.settings, host);
  if (!keys)
    return cannot(keys.error().message);
  const line_codec codec{*keys};
  if (*keys != known_keys)
    if (const auto read = run->read(codec); !read)
      return stopped_by(read.error());
  run_options options{.state_directory = state};
  auto kept = run->go_on(frozen_limits(given), codec, options);
  if (!kept)
    return stopped_by(kept.error());
  const auto surroundings =
      thaw(contents.settings, host, *keys, given, options);
  if (!surroundings)
    return cannot(surroundings.error().message);
  if (const auto problems = prepare_to_load(given); has_errors(problems))
    return refuse(given, problems);
  auto loaded = config::load_flow(given.files.front(), given.loading);
  if (!loaded.flow)
    return refuse(given, loaded.problems);

  warn_of_gaps(*run);
  return run_and_conclude(
      {std::move(loaded.flow), std::move(options), codec, std::move(*kept)},
      given, *surroundings);
}

} // namespace troupe::core::cli
