#include "cli/summary.hpp"

#include <fmt/format.h>

#include "cli/number_format.hpp"
#include "cli/terminal.hpp"
#include "providers/journal/event_log.hpp"

namespace troupe::core::cli {
namespace {

void print_fact(std::string_view word, const std::string& text) {
  print_note(fmt::format("{:<9} {}\n", word, text));
}

void print_usage(std::string_view who, const model_usage& used) {
  const auto& tokens = used.tokens;
  print_fact(
      "tokens",
      fmt::format("{}: {} in{}, {} out, {} model call{}", who,
                  with_commas(tokens.input),
                  tokens.cached > 0
                      ? fmt::format(" ({} cached)", with_commas(tokens.cached))
                      : "",
                  with_commas(tokens.output), with_commas(used.calls),
                  used.calls == 1 ? "" : "s"));
}

void print_tokens(const run_result& result) {
  constexpr std::size_t most_agents_shown = 10;
  const auto& agents = result.usage_by_agent;
  if (result.usage.tokens.input + result.usage.tokens.output == 0)
    return;
  if (agents.size() > 1 && agents.size() <= most_agents_shown)
    for (const auto& [id, used] : agents)
      print_usage(id, used);
  print_usage("the run", result.usage);
}

void print_next_commands(const run_ending& ended) {
  const auto& result = ended.result;
  const char* word = "next";
  const auto offer = [&](std::string_view command, const std::string& run) {
    print_fact(std::exchange(word, ""),
               fmt::format("troupe {} {}", command, run));
  };
  if (ended.has_steps && result.state != status::succeeded)
    offer("resume", result.run);
  for (const auto& workspace : result.kept_files)
    if (workspace.filename() == "workspace")
      offer("diff", workspace.parent_path().filename());
  if (ended.has_steps)
    offer("report", result.run);
}

void print_summary(const run_ending& ended) {
  const auto& result = ended.result;
  if (ended.took)
    print_fact(to_string(result.state),
               fmt::format("{} {}",
                           result.state == status::succeeded ? "in" : "after",
                           rounded_time(*ended.took)));
  print_tokens(result);
  for (const auto& folder : result.kept_files)
    print_fact("workspace", folder.string());
  if (result.artifacts)
    print_fact("artifacts", result.artifacts->string());
  print_next_commands(ended);
}

} // namespace

int refuse(const arguments& given, const diagnostics& problems) {
  print_problems(problems);
  const auto first =
      std::find_if(problems.begin(), problems.end(), [](const auto& each) {
        return each.level == severity::error;
      });
  if (given.json)
    print_result(to_json(as_json(run_result{.error = first->what})) + "\n");
  return exit_bad_input;
}

int sum_up(const arguments& given, const run_ending& ended) {
  const auto& result = ended.result;
  if (result.state == status::failed)
    print_note(fmt::format("troupe: error: {}\n", result.error));
  if (!given.quiet)
    print_summary(ended);
  else if (result.state == status::cancelled)
    print_note("troupe: cancelled\n");
  for (const auto& stray : result.unreleased)
    print_note(fmt::format("troupe: error: {}\n", stray));
  if (!result.unreleased.empty())
    return exit_unreleased;
  if (ended.signal != 0)
    return 128 + ended.signal;
  return result.state == status::succeeded ? exit_succeeded : exit_failed;
}

int conclude(const arguments& given, const run_ending& ended) {
  const auto& result = ended.result;
  // The result is printed first, so that a long output does not scroll the
  // summary away.
  const bool printed = given.json
                           ? print_result(to_json(as_json(result)) + "\n")
                           : result.state != status::succeeded ||
                                 print_result(result.output + "\n");
  const int ending = sum_up(given, ended);
  return ending == exit_succeeded && !printed ? exit_failed : ending;
}

} // namespace troupe::core::cli
