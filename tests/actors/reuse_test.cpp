#include "messages/text/text.hpp"
#include "messages/values/earlier_replies.hpp"
#include "tests/actors/agent_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct reusing : agent_fixture {
  /// Makes the next run a new one that reuses the last.
  void reuse_last() {
    earlier = take_stored();
    options.reused = std::make_shared<earlier_replies>(*earlier);
  }

  /// Makes every live reply differ from every other.
  void number_the_replies() {
    model->answer = [this](const auto&) {
      return says("n" + std::to_string(++replies_made));
    };
  }

  std::shared_ptr<const replay_state> earlier;
  int replies_made = 0;
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_run_that_reuses_another, reusing)

BOOST_AUTO_TEST_CASE(asks_only_what_is_new_wherever_it_stands) {
  const auto rating = [](const std::string& rows) {
    return "steps: [{action: '{{item}}', loop: {parallel: true, over: [" +
           rows + "]}}]";
  };
  number_the_replies();
  output_of(rating("a, b"));
  reuse_last();
  BOOST_TEST(output_of(rating("c, b, a")) == "n3\nn2\nn1");
  BOOST_TEST(result->replies_reused == 2U);
  BOOST_TEST(result->usage.calls == 1U);
  BOOST_TEST(result->usage.tokens.input == 7U);
  reuse_last();
  BOOST_TEST(output_of(rating("a, c")) == "n1\nn3");
  BOOST_TEST(model->requests.empty());
}

BOOST_AUTO_TEST_CASE(asks_again_if_any_part_of_the_request_differs) {
  const auto asking = [](const std::string& agent, const std::string& step) {
    return "{run_on: local, agents: {a: {" + agent +
           "}}, steps: [{agent: a, action: '{}', " + step + "}]}";
  };
  output_of(asking("", ""));
  reuse_last();
  for (const auto& changed :
       {asking("role: Poet", ""), asking("llm: other", ""),
        asking("llm: {temperature: 0.5}", ""), asking("max_tokens: 5", ""),
        asking("llm: {extra_body: {seed: 1}}", ""),
        asking("workspace_tools: [read_file]", ""),
        asking("tool_choice: none", ""), asking("", "output_json: true"),
        asking("", "expected_output: more")}) {
    output_of(changed);
    BOOST_TEST(result->replies_reused == 0U, changed);
  }
  output_of(asking("max_rpm: 5, llm: {api_key: new}", "name: renamed"));
  BOOST_TEST(result->replies_reused == 1U);
}

BOOST_AUTO_TEST_CASE(runs_its_tools_and_notices_a_changed_result) {
  const auto* yaml = "{run_on: local, steps: [action: go]}";
  model->replies = {uses("execute_command", {{"command", "hang"}}),
                    says("old")};
  const auto run_with = [&](const char* printed) {
    start(yaml);
    auto& made = *provider->made.back();
    made.answer(made.open.begin()->first, prints(printed));
    settle();
  };
  run_with("same");
  reuse_last();
  run_with("same");
  BOOST_TEST(result.value().output == "old");
  options.reused = std::make_shared<earlier_replies>(*earlier);
  run_with("new");
  BOOST_TEST(result.value().output == "new");
  BOOST_TEST(result->replies_reused == 1U);
}

BOOST_AUTO_TEST_CASE(gives_equal_requests_a_reply_each_across_any_resume) {
  const auto sampling = [](const char* rows) {
    return "steps: [{action: same, loop: {parallel: true, over: " +
           std::string{rows} + "}}]";
  };
  number_the_replies();
  output_of(sampling("[1, 2, 3]"));
  reuse_last();
  shuffle.emplace(1);
  BOOST_TEST(output_of(sampling("[1, 2, 3]")) == "n1\nn2\nn3");
  events->all.clear();
  options.reused = std::make_shared<earlier_replies>(*earlier);
  output_of(sampling("[1, 2, 3, 4]"));
  const auto whole = events->all;
  for (std::size_t cut = 0; cut <= whole.size(); ++cut) {
    events->all = whole;
    stop_after(cut);
    options.reused =
        std::make_shared<earlier_replies>(*earlier, options.resumed.get());
    const auto output = output_of(sampling("[1, 2, 3, 4]"));
    const auto lines = nonblank_lines(output);
    for (const auto* reply : {"n1", "n2", "n3"})
      BOOST_TEST(std::ranges::count(lines, reply) == 1, output);
  }
}

BOOST_AUTO_TEST_CASE(gets_past_the_replies_that_failed_the_earlier_run) {
  const auto* yaml = "steps: [action: a, {action: b, max_retries: 0}]";
  for (const auto* useless : {"", "I cannot help with that."}) {
    options.reused = nullptr;
    events->all.clear();
    model->replies = {says("first"), says(useless)};
    error_of(yaml);
    reuse_last();
    model->replies = {says("second")};
    BOOST_TEST(output_of(yaml) == "second");
    BOOST_TEST(model->requests.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(pays_nothing_for_the_failures_of_a_run_that_succeeded) {
  const auto* yaml = R"(steps: [{action: a, max_retries: 0},
    {action: b, max_retries: 1, skip_on_failure: true},
    {action: c, skip_on_failure: true}])";
  model->replies = {says("")};
  error_of(yaml);
  stop_after();
  model->replies = {says("at last"), says(""), says(""),
                    says("I cannot help with that.")};
  output_of(yaml);
  reuse_last();
  BOOST_TEST(output_of(yaml) == "at last");
  BOOST_TEST(result->replies_reused == 5U);
  BOOST_TEST(model->requests.empty());
}

BOOST_AUTO_TEST_CASE(matches_a_history_however_it_was_built_or_shortened) {
  const auto yaml = "{input: '" + times(70'000, "x") +
                    "', agents: {a: }, steps: [" + times(30, "a, ") + "]}";
  std::size_t until_failure = 22;
  model->answer = [&](const model_request& request) {
    return request.messages.size() > 30 ? overflows()
           : --until_failure == 0       ? breaks(fault::refused)
                                        : says("ok");
  };
  error_of(yaml);
  stop_after();
  output_of(yaml);
  reuse_last();
  output_of(yaml);
  BOOST_TEST(result->replies_reused == 30U);
}

BOOST_AUTO_TEST_CASE(can_take_nothing_from_a_run_of_the_first_release) {
  output_of("steps: [action: a, action: b]");
  const earlier_replies released{*as_released(*take_stored())};
  BOOST_TEST(released.size() == 0U);
  BOOST_TEST(released.undigested() == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
