#include "tests/actors/agent_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(a_reply_that_is_no_answer, agent_fixture)

namespace {

std::string graded_flow(const std::string& more = "") {
  return "steps: [{action: grade, " + more +
         R"(output_json: {type: object, required: [score],
                         properties: {score: {type: integer}}}}])";
}

} // namespace

BOOST_AUTO_TEST_CASE(is_asked_for_again_with_what_was_wrong) {
  model->replies = {says(R"({"score": "high"})"), says(R"(So {"score": 4}.)")};
  BOOST_TEST(output_of(graded_flow()) == R"({"score": 4})");
  BOOST_TEST(has(model->prompt(1), "'score' must be an integer"));
  BOOST_TEST(events->of<events::retrying>().size() == 1U);
}

BOOST_AUTO_TEST_CASE(fails_the_step_after_max_retries_and_a_resume_gets_more) {
  const auto yaml = graded_flow("max_retries: 1, ");
  model->answer = [](const auto&) { return says("It is good"); };
  BOOST_TEST(has(error_of(yaml), "it holds no JSON. It was 'It is good'"));
  BOOST_TEST(model->requests.size() == 2U);
  stop_after();
  model->replies = {says("Very good"), says(R"({"score": 4})")};
  BOOST_TEST(output_of(yaml) == R"({"score": 4})");
  BOOST_TEST(result->usage.calls == 4U);
  BOOST_TEST(repeats() == 0U);
}

BOOST_AUTO_TEST_CASE(only_draws_a_warning_under_output_check_warn) {
  model->replies = {says(R"(So {"rating": 1})")};
  BOOST_TEST(output_of(graded_flow("output_check: warn, ")) ==
             R"(So {"rating": 1})");
  BOOST_TEST(has(warnings().at(0), "does not fit output_json"));
}

BOOST_AUTO_TEST_CASE(is_checked_off_the_actor_if_it_is_long) {
  model->replies = {says(times(20'000, "so ")),
                    says(times(30'000, "so ") + R"({"score": 4})")};
  BOOST_TEST(output_of(graded_flow()) == R"({"score": 4})");
}

BOOST_AUTO_TEST_CASE(leaves_no_empty_message_and_stays_out_of_the_history) {
  model->replies = {says(""), says("<think>hm</think>"),
                    says("<think>ah</think>one"), says("two")};
  output_of("{input: go, agents: {a: {max_iter: 1}}, steps: [a, a]}");
  for (const auto& message : model->requests.at(2).messages)
    BOOST_TEST(text_size(message.content) > 0U);
  const auto& later = model->requests.at(3).messages;
  BOOST_TEST_REQUIRE(later.size() == 4U);
  BOOST_TEST(joined_text(later[2].content) == "one");
}

BOOST_AUTO_TEST_CASE(is_not_taken_for_one_by_a_resume_wherever_it_was_cut) {
  const auto* yaml = "{run_on: local, steps: [action: go]}";
  model->answer = [](const model_request& request) {
    return says(request.messages.size() > 2
                    ? "done"
                    : R"({"name": "read_file", "arguments": {"path": "a"}})");
  };
  output_of(yaml);
  const auto whole = events->all;
  for (std::size_t cut = 0; cut <= whole.size(); ++cut) {
    events->all = whole;
    stop_after(cut);
    BOOST_TEST(output_of(yaml) == "done");
    BOOST_TEST(repeats() == 0U);
  }
}

BOOST_AUTO_TEST_CASE(fails_at_once_if_it_is_a_refusal) {
  model->replies = {says("I can't help with that.")};
  BOOST_TEST(has(error_of("steps: [action: go]"), "refused: 'I can't help"));
  BOOST_TEST(model->requests.size() == 1U);
  stop_after();
  BOOST_TEST(output_of("steps: [action: go]") == "go");
}

BOOST_AUTO_TEST_CASE(replays_with_its_correction_or_its_failure) {
  options.recorded = true;
  model->replies = {says("good"), says(R"({"score": 4})")};
  output_of(graded_flow());
  const auto mended = take_stored();
  model->replies = {says("good")};
  error_of(graded_flow("max_retries: 0, "));
  const auto failed = take_stored();
  const auto with_prompt = [](replay_state stored) {
    stored.checkpoints["1:action"]["prompt"] = share(parse_json(R"({
      "persona": "Your Role: Assistant\nYour Goal: Do what you are asked.",
      "prompt": "grade", "output_json": {"type": "object",
      "required": ["score"], "properties": {"score": {"type": "integer"}}}})")
                                                         .value());
    return std::make_shared<const replay_state>(std::move(stored));
  };
  options.replayed = with_prompt(*mended);
  BOOST_TEST(output_of(graded_flow()) == R"({"score": 4})");
  BOOST_TEST(result->usage.tokens.input == 0U);
  options.replayed = with_prompt(*failed);
  BOOST_TEST(has(error_of(graded_flow()), "it holds no JSON"));
  options.replayed = as_released(*with_prompt(*failed));
  BOOST_TEST(output_of(graded_flow()) == "good");
  BOOST_TEST(has(warnings().back(), "does not fit output_json"));
}

BOOST_AUTO_TEST_CASE(from_a_judge_is_asked_for_again_and_then_is_a_no) {
  const auto* yaml =
      "steps: [{action: go, guardrail: Be kind., max_retries: 0}]";
  model->replies = {says("draft"), says("Hmm"), says("<think>no</think>Yes.")};
  BOOST_TEST(output_of(yaml) == "draft");
  BOOST_TEST(has(to_json(*model->requests.at(1).output_schema), "approved"));
  model->requests.clear();
  model->replies = {says("draft"), says("Hmm"), says(""), says("Well")};
  BOOST_TEST(has(error_of(yaml), "guardrail rejected it"));
  BOOST_TEST(model->requests.size() == 4U);
}

BOOST_AUTO_TEST_SUITE_END()
