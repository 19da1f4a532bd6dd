#include "cli/summary.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "cli/number_format.hpp"
#include "cli/terminal.hpp"
#include "messages/text/text.hpp"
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
      fmt::format("{}: {} in{}, {} out, {} model call{}{}", who,
                  with_commas(tokens.input),
                  tokens.cached > 0
                      ? fmt::format(" ({} cached)", with_commas(tokens.cached))
                      : "",
                  with_commas(tokens.output), with_commas(used.calls),
                  used.calls == 1 ? "" : "s",
                  tokens.cost ? ", " + in_dollars(*tokens.cost) : ""));
}

void print_tokens(const run_result& result) {
  constexpr std::size_t most_agents_shown = 10;
  const auto& agents = result.usage_by_agent;
  if (result.usage.tokens.input + result.usage.tokens.output == 0 &&
      result.usage.tokens.cost.value_or(0) == 0)
    return;
  if (agents.size() > 1 && agents.size() <= most_agents_shown)
    for (const auto& [id, used] : agents)
      print_usage(id, used);
  print_usage("the run", result.usage);
}

void print_counts(const run_result& result) {
  if (const auto& items = result.items; items.failed + items.skipped > 0)
    print_fact("items", fmt::format("{} succeeded, {} failed, {} skipped",
                                    with_commas(items.succeeded),
                                    with_commas(items.failed),
                                    with_commas(items.skipped)));
  if (const auto reused = result.replies_reused; reused > 0)
    print_fact("reused",
               fmt::format("{} {} of an earlier run", with_commas(reused),
                           reused == 1 ? "reply" : "replies"));
}

void print_questions(const run_result& result) {
  constexpr std::size_t most_questions_shown = 20;
  const auto shown = std::min(result.waiting.size(), most_questions_shown);
  for (const auto& [id, path, subject] :
       std::span{result.waiting}.first(shown)) {
    print_fact("question", path);
    // Each line of the subject is marked, so that none can pass for troupe's.
    // All of it is shown, since its reader is about to approve all of it.
    for (const auto line : nonblank_lines(subject))
      print_fact("", fmt::format("| {}", line));
    for (const auto* answer : {"approve", "deny"})
      print_fact(
          "", fmt::format("troupe resume {} --{} {}", result.run, answer, id));
  }
  if (const auto more = result.waiting.size() - shown; more > 0)
    print_fact("question",
               fmt::format("and {} more, which --json and the report list",
                           with_commas(more)));
}

void print_next_commands(const run_ending& ended) {
  const auto& result = ended.result;
  const char* word = "next";
  const auto offer = [&](std::string_view command, const std::string& run) {
    print_fact(std::exchange(word, ""),
               fmt::format("troupe {} {}", command, run));
  };
  if (ended.has_steps && result.state != status::succeeded &&
      result.state != status::waiting)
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
  print_counts(result);
  print_tokens(result);
  if (result.trace)
    print_fact("trace", result.trace->id);
  for (const auto& folder : result.kept_files)
    print_fact("workspace", folder.string());
  if (result.artifacts)
    print_fact("artifacts", result.artifacts->string());
  print_questions(result);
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
  else
    print_questions(result);
  if (const auto& trace = result.trace; trace && trace->dropped > 0)
    print_fact("warning:",
               fmt::format("{} of {} spans were dropped on the way to {}",
                           with_commas(trace->dropped),
                           with_commas(trace->dropped + trace->sent),
                           trace->why_dropped));
  for (const auto& stray : result.unreleased)
    print_note(fmt::format("troupe: error: {}\n", stray));
  if (!result.unreleased.empty())
    return exit_unreleased;
  if (ended.signal != 0)
    return 128 + ended.signal;
  if (result.state == status::waiting)
    return exit_waiting;
  return result.state == status::succeeded ? exit_succeeded : exit_failed;
}

int conclude(const arguments& given, const run_ending& ended) {
  const auto& result = ended.result;
  // Events on standard output end with `run_finished`, which holds the result.
  // A run that had already succeeded has no time, and has written no event.
  if (given.events == "-") {
    const bool has_its_end =
        ended.took ||
        print_result(
            to_json(as_json(event{.body = events::run_finished{result}})) +
            "\n");
    return has_its_end ? sum_up(given, ended) : exit_failed;
  }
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
