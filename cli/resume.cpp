#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/perform.hpp"
#include "cli/settings.hpp"
#include "cli/terminal.hpp"
#include "providers/reclaim.hpp"
#include "providers/store/runs.hpp"

namespace troupe::core::cli {
namespace {

namespace fs = std::filesystem;

run_result result_in(const journal_contents& past, const std::string& run) {
  run_result result{.run = run,
                    .state = status::succeeded,
                    .usage_by_agent = past.past.usage_by_agent};
  if (const auto output = past.past.note("", output_note))
    result.output = to_text(*output);
  for (const auto& agent : result.usage_by_agent)
    result.usage.add(agent.second.tokens, agent.second.calls);
  return result;
}

void warn_of_gaps(const journal_contents& past) {
  for (const auto& name : past.lost_from_notes)
    print_problems(
        {{.what = fmt::format(
              "an earlier result held the value of {0}, which has changed "
              "or is not set; it now reads withheld:{0}",
              name),
          .level = severity::warning}});
  if (past.ending.is_null() && !past.boot.empty() && past.boot != boot_id())
    print_problems({{.what = "the machine has restarted since this run was "
                             "interrupted, so its last moments may be missing "
                             "from its journal or from its files",
                     .level = severity::warning}});
}

} // namespace

int resume(arguments& given, const environment& host) {
  const auto state = config::state_directory(host);
  const auto run = find_run(state, given.run);
  if (!run)
    return refuse(given, {{.what = run.error().message}});
  const auto folder = state / "runs" / *run;
  const auto cannot = [&](const std::string& why) {
    return refuse(given,
                  {{.what = fmt::format("cannot resume {}: {}", *run, why)}});
  };
  const auto in_its_journal = [&](const error& why) {
    return cannot(why.kind == fault::transient
                      ? why.message
                      : fmt::format("{}: {}", (folder / journal_name).string(),
                                    why.message));
  };
  auto claimed = claim_journal(folder);
  if (!claimed)
    return in_its_journal(claimed.error());
  const auto known_keys = secrets_in(host);
  auto past = read_journal(claimed->get(), line_codec{known_keys});
  if (!past)
    return in_its_journal(past.error());
  if (field(past->settings, "embedded") == true)
    return cannot("a program began it through the library, and only that "
                  "program has its flow");
  if (field(past->settings, "offered") == true)
    return cannot("it only offered a sandbox, and has no steps");
  if (const auto gone = end_sandboxes_of(*run, state / "leases", host); !gone) {
    cannot(gone.error().message);
    return exit_unreleased;
  }
  if (text_field(past->ending, "status") == to_string(status::succeeded)) {
    if (!given.quiet)
      print_note("That run has already succeeded.\n");
    warn_of_gaps(*past);
    return conclude(given,
                    {.result = result_in(*past, *run), .has_steps = true});
  }

  if (given.events)
    given.events = fs::absolute(*given.events);
  const auto keys = return_to(past->settings, host);
  if (!keys)
    return cannot(keys.error().message);
  const line_codec codec{*keys};
  if (*keys != known_keys && !(past = read_journal(claimed->get(), codec)))
    return in_its_journal(past.error());
  if (const auto& lost = past->lost_from_settings; !lost.empty())
    return cannot(fmt::format(
        "its workflow or input held the value of {}, which was taken for a "
        "key and not stored: give that the value it had",
        fmt::join(lost, " and ")));
  const auto new_limits = frozen_limits(given);
  run_options options{.id = *run, .state_directory = state};
  const auto surroundings = thaw(past->settings, host, *keys, given, options);
  if (!surroundings)
    return cannot(surroundings.error().message);
  if (const auto problems = prepare_to_load(given); has_errors(problems))
    return refuse(given, problems);
  auto loaded = config::load_flow(given.files.front(), given.loading);
  if (!loaded.whole)
    return refuse(given, loaded.problems);

  warn_of_gaps(*past);
  options.resumed = std::make_shared<const past_run>(std::move(past->past));
  return perform({std::move(loaded.whole), std::move(options), codec,
                  std::make_shared<journal>(std::move(*claimed), *past,
                                            new_limits, codec)},
                 given, *surroundings);
}

} // namespace troupe::core::cli
