// `troupe bench`: runs one step for each case in one sandbox, and prints the
// figures.

#include <fmt/format.h>

#include "cli/bench/bench_actor.hpp"
#include "cli/bench/bench_report.hpp"
#include "cli/foreground_run.hpp"
#include "cli/sandbox_only_flow.hpp"
#include "cli/terminal.hpp"
#include "flows/placement_map.hpp"
#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core::cli {
namespace {

std::string label_of(const bench_case& wanted) {
  const auto& mix = wanted.mix;
  return fmt::format("{}{}, {} in flight", mix.name,
                     mix.reads + mix.writes > 0 ? " " + size_name(wanted.bytes)
                                                : "",
                     wanted.in_flight);
}

std::shared_ptr<const flow> flow_of(placement_request run_on,
                                    const std::vector<bench_case>& cases) {
  auto& settings = run_on.settings;
  steps::sequence in_turn;
  for (const auto& wanted : cases) {
    in_turn.steps.push_back(
        share(step{.kind = bench_step(wanted), .label = label_of(wanted)}));
    if (!run_on.written.contains("concurrency"))
      settings.concurrency = std::max(settings.concurrency, wanted.in_flight);
  }
  settings.concurrency += cases.front().beside.size();
  settings.collect.clear();
  return std::make_shared<const flow>(
      flow{.name = "bench",
           .run_on = std::move(run_on),
           .body = share(step{.kind = std::move(in_turn)})});
}

/// Replaces the cases' lines of JSON with the table, JSON or plot that the user
/// asked for.
void present(const arguments& given, const std::string& provider,
             run_result& result) {
  auto cases = value::array();
  for (const auto line : nonblank_lines(result.output))
    cases.push_back(parse_json(line).value());
  result.output = given.json ? to_json({{"provider", provider},
                                        {"journal", !given.no_journal},
                                        {"trials", cases}})
                             : table_of(cases);
  if (!given.svg)
    return;
  if (const auto written = replace_file(*given.svg, plot_of(cases, provider));
      !written) {
    result.error = written.error().message;
    result.state = status::failed;
    print_result(result.output + "\n");
  }
}

} // namespace

int bench(arguments& given, const environment& host) {
  // The command's `--json` prints figures, not a run's result, so a failure is
  // reported as plain text.
  auto plainly = given;
  plainly.json = false;
  plainly.quiet = true;
  const auto cases = cases_of(given.measured);
  if (!cases)
    return refuse(plainly, {{.what = cases.error().message}});
  if (const auto problems = prepare_to_load(given); has_errors(problems))
    return refuse(plainly, problems);
  if (!names_a_place(given))
    given.loading.run_on = "local";
  const auto loaded = load_for_its_sandbox(given);
  if (!loaded.flow)
    return refuse(plainly, loaded.problems);
  if (given.svg &&
      ::access(
          (std::filesystem::absolute(*given.svg).parent_path() / "").c_str(),
          W_OK) != 0)
    return refuse(plainly, {{.what = fmt::format("cannot write {}: {}",
                                                 *given.svg, reason())}});

  launch_request request{
      .flow = flow_of(loaded.flow->run_on, *cases),
      .options = {.launch_directory = given.loading.launch_directory,
                  .state_directory = config::state_directory(host),
                  .keeps_workspaces = false},
      .codec = std::make_shared<const line_codec>(secrets_in(host))};
  if (!given.no_journal)
    request.journal = scratch_journal{};
  auto ended = run_in_foreground(std::move(request), given, host);
  if (!ended)
    return refuse(plainly, ended.error());
  if (ended->result.state == status::succeeded)
    present(given,
            placement{loaded.flow->run_on, given.loading.catalogue}.provider(),
            ended->result);
  return conclude(plainly, *ended);
}

} // namespace troupe::core::cli
