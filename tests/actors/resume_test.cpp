#include "tests/actors/resuming.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

model_result runs(const std::string& command) {
  return calls({{"1", "execute_command", to_json({{"command", command}})}});
}

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_resumed_run, resuming)

BOOST_AUTO_TEST_CASE(ends_the_same_and_repeats_nothing_wherever_it_was_cut) {
  folder.write("inner.yaml",
               "steps: [run: 'in {{input}}', action: 'x {{previous_output}}']");
  const auto* yaml = R"(
run_on: local
agents: {a: {}}
steps:
  - {agent: a, action: use first, output_variable: v}
  - {run: fail, skip_on_failure: true, max_retries: 1, retry_delay: 0}
  - parallel:
      - {agent: a, action: "use {{item}}", loop: {over: [p, q], parallel: true}}
      - {action: "more {{loop_index}} {{previous_output}}", repeat: {times: 2}}
      - {include: {recipe: inner, input: given}}
      - {tool: write_file, args: {path: f, content: c}}
  - {agent: a, action: "{{v}} {{parallel_outputs}}"}
)";
  model->answer = [](const model_request& request) {
    const auto& last = request.messages.back();
    const auto& text = joined_text(last.content);
    if (has(text, "interrupted"))
      return calls((request.messages.end() - 2)->calls);
    if (last.from == speaker::user && text.starts_with("use"))
      return runs(text.substr(0, text.find('\n')));
    const auto prompts = std::count_if(
        request.messages.begin(), request.messages.end(),
        [](const auto& each) { return each.from == speaker::user; });
    return says(std::to_string(prompts) + text);
  };
  const auto undisturbed = output_of(yaml);
  const auto whole = events->all;
  for (std::size_t cut = 0; cut <= whole.size(); ++cut) {
    BOOST_TEST_INFO_SCOPE("cut after event " << cut);
    events->all = whole;
    stop_after(cut);
    shuffle.emplace(cut);
    BOOST_TEST(output_of(yaml) == undisturbed);
    BOOST_TEST(repeats() == 0U);
  }
  BOOST_TEST(model->requests.empty());
  BOOST_TEST(commands().empty());
}

BOOST_AUTO_TEST_CASE(tells_the_model_of_an_interrupted_call_and_runs_the_rest) {
  const auto command = [](const char* id, const char* text) {
    return tool_call{id, "execute_command", to_json({{"command", text}})};
  };
  const auto* yaml = "{run_on: local, steps: [action: go]}";
  model->replies = {calls(
      {command("a", "one"), command("b", "hang"), command("c", "three")})};
  start(yaml);
  cancel();
  stop_after();
  output_of(yaml);
  BOOST_TEST(commands() == texts{"three"});
  const auto& sent = model->requests.at(0).messages;
  BOOST_TEST(sent.size() == 6U);
  BOOST_TEST(joined_text(sent.at(3).content) == "one");
  BOOST_TEST(sent.at(4).answers == "b");
  BOOST_TEST(
      has(joined_text(sent.at(4).content), "Error: this call was interrupted"));
  BOOST_TEST_REQUIRE(warnings().size() == 1U);
  BOOST_TEST(has(warnings()[0], "call of execute_command was interrupted"));
}

BOOST_AUTO_TEST_CASE(
    names_a_step_that_may_have_run_but_not_one_that_only_waited) {
  const auto* yaml =
      "{run_on: local, sandbox: {concurrency: 1}, steps: [parallel: ["
      "{name: sent, run: hang}, {name: queued, run: b}]]}";
  start(yaml);
  cancel();
  stop_after();
  start(yaml);
  const auto said = events->of<events::warning>();
  BOOST_TEST(said.size() == 1U);
  BOOST_TEST(said.at(0).first == "1:parallel/1:sent");
}

BOOST_AUTO_TEST_CASE(sends_no_command_before_its_intent_is_stored) {
  events->slow_to_store = true;
  start("{run_on: local, steps: [parallel: [run: a, {tool: read_file, args: "
        "{path: b}}]]}");
  BOOST_TEST(commands().empty());
  BOOST_TEST(events->of<events::call_sent>().size() == 1U);
  std::exchange(events->waiting, {}).at(0)();
  settle();
  BOOST_TEST(commands() == (texts{"a", "b"}));
}

BOOST_AUTO_TEST_CASE(
    drops_a_command_that_is_cancelled_while_its_intent_is_stored) {
  events->slow_to_store = true;
  start("{run_on: local, steps: [run: a]}");
  cancel();
  BOOST_TEST(result.has_value());
  BOOST_TEST(commands().empty());
}

BOOST_AUTO_TEST_CASE(keeps_its_uuids_its_items_and_its_approvals) {
  options.approvals = person;
  folder.write("items", "a\nb");
  const auto* yaml =
      R"({variables: {id: "{{uuid}}"}, steps: [approve: {description: go},
    {action: "{{id}} {{uuid}} {{item}}", loop: {from_file: items}}]})";
  model->replies = {says("first"), breaks(fault::refused)};
  start(yaml);
  person->reply(decision::yes);
  settle();
  const auto failed_prompt = model->prompt(1);
  folder.write("items", "changed");
  stop_after();
  output_of(yaml);
  BOOST_TEST(model->requests.size() == 1U);
  BOOST_TEST(model->prompt(0) == failed_prompt);
  BOOST_TEST(person->subjects.size() == 1U);
}

BOOST_AUTO_TEST_CASE(counts_what_it_spent_before_against_its_budget) {
  const auto* yaml = "steps: [action: a, action: b, action: c]";
  options.max_tokens_total = 10;
  error_of(yaml);
  stop_after();
  BOOST_TEST(has(error_of(yaml), "10 used"));
  BOOST_TEST(model->requests.empty());
  options.max_tokens_total = 30;
  BOOST_TEST(output_of(yaml) == "c");
  BOOST_TEST(result->usage.calls == 3U);
}

BOOST_AUTO_TEST_CASE(gets_more_turns_after_running_out_of_them) {
  const auto* yaml = "{run_on: local, agents: {a: {max_iter: 2}}, steps: [a]}";
  model->replies = {runs("x"), runs("y")};
  error_of(yaml);
  stop_after();
  BOOST_TEST(output_of(yaml) == "y");
  BOOST_TEST(commands() == texts{"y"});
}

BOOST_AUTO_TEST_CASE(gets_more_rounds_after_until_run_still_failed) {
  const auto* yaml = "{run_on: local, steps: [{run: work, repeat: {times: 2, "
                     "until_run: fail}}]}";
  error_of(yaml);
  stop_after();
  BOOST_TEST(has(error_of(yaml), "limit of 4 rounds"));
  BOOST_TEST(commands() == (texts{"work", "fail", "work", "fail"}));
}

BOOST_AUTO_TEST_CASE(asks_again_for_an_answer_that_was_rejected_or_cut_short) {
  const auto* yaml =
      "steps: [{action: go, guardrail: Be right., max_retries: 0}]";
  model->replies = {model_reply{.text = "cu", .hit_token_limit = true}};
  error_of(yaml);
  stop_after();
  model->replies = {says("wrong"), says("FAIL: no")};
  error_of(yaml);
  stop_after();
  model->replies = {says("right"), says("PASS")};
  BOOST_TEST(output_of(yaml) == "right");
  BOOST_TEST(has(model->prompt(0), "rejected: FAIL: no"));
}

BOOST_AUTO_TEST_CASE(counts_estimates_against_its_budget_too) {
  options.max_tokens_total = 100;
  model->answer = [](const auto&) { return model_reply{times(400, "x")}; };
  error_of("steps: [action: a, action: b]");
  stop_after();
  BOOST_TEST(has(error_of("steps: [action: a, action: b]"), "budget is spent"));
}

BOOST_AUTO_TEST_SUITE_END()
