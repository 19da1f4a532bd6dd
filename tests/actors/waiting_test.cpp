#include "tests/actors/resuming.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct approving_later : resuming {
  approving_later() { options.approves_later = true; }

  /// Runs the flow until it waits, and returns what it asks.
  texts questions_of(const std::string& yaml) {
    start(yaml);
    advance(1h);
    BOOST_TEST_REQUIRE(to_string(result.value().state) == "waiting",
                       result->error);
    texts subjects;
    for (const auto& question : result->waiting)
      subjects.push_back(question.subject);
    return subjects;
  }

  void answer_first(bool is_yes) {
    options.answers = {{result.value().waiting.at(0).id, is_yes}};
    stop_after();
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_run_that_approves_later, approving_later)

BOOST_AUTO_TEST_CASE(does_all_that_it_can_and_then_releases_its_sandbox) {
  start(R"(steps:
  - max_workers: 1
    finally: [run: not yet]
    parallel:
      - {name: gate, approve: 'Go?', skip_on_failure: true, on_error: [run: never]}
      - {run: after, depends_on: gate}
      - run: hang
  - run: last)");
  BOOST_TEST(!result.has_value());
  sandbox().finish("hang");
  settle();
  BOOST_TEST(to_string(result.value().state) == "waiting");
  BOOST_TEST(result->waiting.at(0).path == "1:parallel/1:gate");
  BOOST_TEST(sandbox().started == texts{"hang"});
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(takes_an_answer_for_one_question_alone) {
  const auto* yaml =
      "steps: [loop: {over: [a, a], parallel: true, steps: [approve: 'Ship "
      "{{item}}?', run: '{{loop_index}}']}, approve: 'Live?', run: live]";
  BOOST_TEST(questions_of(yaml) == (texts{"Ship a?", "Ship a?"}));
  const auto second = result->waiting.at(1).id;
  answer_first(true);
  BOOST_TEST(questions_of(yaml) == texts{"Ship a?"});
  BOOST_TEST(result->waiting.at(0).id == second);
  BOOST_TEST(commands() == texts{"0"});
  answer_first(true);
  BOOST_TEST(questions_of(yaml) == texts{"Live?"});
  answer_first(false);
  BOOST_TEST(has(error_of(yaml), "approval was refused"));
  BOOST_TEST(events->of<events::approval_answered>().size() == 3U);
}

BOOST_AUTO_TEST_CASE(keeps_a_refusal_while_another_branch_waits) {
  const auto* yaml = "steps: [{parallel: [approve: 'A?', approve: 'B?', run: "
                     "fail], on_failure: finish}]";
  BOOST_TEST(questions_of(yaml).size() == 2U);
  answer_first(false);
  BOOST_TEST(questions_of(yaml).size() == 1U);
  BOOST_TEST(commands().empty());
  answer_first(true);
  BOOST_TEST(has(error_of(yaml), "failed in 2 of its 3"));
}

BOOST_AUTO_TEST_CASE(parks_a_sequential_loop_at_its_question) {
  BOOST_TEST(
      questions_of(
          "steps: [loop: {over: [a, b], steps: [approve: '{{item}}']}]") ==
      texts{"a"});
}

BOOST_AUTO_TEST_CASE(drops_the_questions_of_a_step_that_failed) {
  BOOST_TEST(questions_of("steps: [{parallel: [approve: 'Old?', {run: hang, "
                          "timeout: 1}], on_error: [run: mended]}, approve: "
                          "'New?']") == texts{"New?"});
}

BOOST_AUTO_TEST_CASE(runs_the_finally_of_a_parked_branch_that_is_given_up) {
  start(R"(steps:
  - finally: [run: last]
    parallel:
      - if: {condition: 'true', then: [{approve: 'Go?', finally: [run: inner]}]}
        finally: [run: outer]
      - {run: hang, timeout: 1})");
  BOOST_TEST(commands() == texts{"hang"});
  advance(3s);
  BOOST_TEST(has(result.value().error, "timeout"));
  BOOST_TEST(commands() == (texts{"hang", "inner", "outer", "last"}));
}

BOOST_AUTO_TEST_CASE(runs_the_finally_of_a_parked_branch_when_cancelled) {
  start(
      "steps: [parallel: [{approve: 'Go?', finally: [run: tidy]}, run: hang]]");
  cancel();
  advance(1s);
  BOOST_TEST(to_string(result.value().state) == "cancelled");
  BOOST_TEST(commands() == (texts{"hang", "tidy"}));
}

BOOST_AUTO_TEST_CASE(asks_anew_for_each_equal_call_of_a_model) {
  const auto* yaml =
      "{run_on: local, sandbox: {approval: prompt}, steps: [action: go]}";
  const tool_call call{"1", "execute_command", R"({"command": "deploy"})"};
  model->replies = {calls({call, call}), says("done")};
  BOOST_TEST(has(questions_of(yaml).at(0), "deploy"));
  answer_first(true);
  BOOST_TEST(questions_of(yaml).size() == 1U);
  BOOST_TEST(commands() == texts{"deploy"});
  answer_first(false);
  BOOST_TEST(output_of(yaml) == "done");
  BOOST_TEST(commands().empty());
  BOOST_TEST(has(model->prompt(0), "did not allow"));
}

BOOST_AUTO_TEST_CASE(does_not_repeat_a_failed_step_to_answer_its_finally) {
  const auto* yaml = R"(steps: [{run: fail, finally: [
    approve: 'Tidy?', {run: tidy, when: '{{error.exit}} == 1'}]}])";
  questions_of(yaml);
  answer_first(true);
  error_of(yaml);
  BOOST_TEST(commands() == texts{"tidy"});
  stop_after();
  questions_of(yaml);
  BOOST_TEST(commands() == texts{"fail"});
}

BOOST_AUTO_TEST_CASE(comes_back_to_a_question_inside_finally) {
  const auto* yaml =
      "steps: [{run: fail, finally: [approve: 'Tidy?', run: tidy]}]";
  questions_of(yaml);
  answer_first(true);
  error_of(yaml);
  BOOST_TEST(commands().back() == "tidy");
}

BOOST_AUTO_TEST_SUITE_END()
