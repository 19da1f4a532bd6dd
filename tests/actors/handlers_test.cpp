#include "tests/actors/resuming.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(a_step_with_handlers, resuming)

BOOST_AUTO_TEST_CASE(gives_the_output_of_on_error_as_its_own) {
  BOOST_TEST(output_of(R"(steps:
  - name: t
    if: {condition: 'true', then: [run: will fail]}
    on_error: [action: '{{error.exit}}|{{error.output}}|{{error.message}}']
    output_file: kept
    finally: [action: 'saw {{previous_output}}', run: ignored]
  - {action: '{{t_output}}', context: []})")
                 .starts_with("1|will fail|step 1:t/then/1:run failed"));
  BOOST_TEST(folder.read("kept").starts_with("1|will fail"));
  BOOST_TEST(model->prompt(1).starts_with("saw 1|will fail"));
}

BOOST_AUTO_TEST_CASE(fails_if_its_handler_fails_or_does_not_apply) {
  const auto both =
      error_of("steps: [{run: fail one, on_error: [run: fail two]}]");
  BOOST_TEST((has(both, "fail one") && has(both, "fail two")), both);
  BOOST_TEST(has(error_of("steps: [{run: fail one, on_error: [{run: x, when: "
                          "'{{error.exit}} == 7'}]}]"),
                 "fail one"));
}

BOOST_AUTO_TEST_CASE(does_not_handle_what_ends_the_run) {
  model->replies = {breaks(fault::fatal)};
  error_of(
      "steps: [{action: go, on_error: [run: handled], finally: [run: tidy]}]");
  BOOST_TEST(sandbox().started == texts{"tidy"});
}

BOOST_AUTO_TEST_CASE(is_stopped_at_its_timeout_before_its_handler_starts) {
  start("steps: [{parallel: [run: hang], timeout: 5, on_error: [run: "
        "'{{error.message}}']}]");
  sandbox().ignores_cancels = true;
  advance(6s);
  BOOST_TEST(sandbox().started == texts{"hang"});
  sandbox().finish("hang");
  settle();
  BOOST_TEST(has(result.value().error + sandbox().started.at(1),
                 "passed its timeout of 5 s"));
}

BOOST_AUTO_TEST_CASE(times_out_between_its_attempts_too) {
  BOOST_TEST(output_of("steps: [{run: fail, max_retries: 9, retry_delay: 4, "
                       "timeout: 5, on_error: [run: late]}]") == "late");
  BOOST_TEST(sandbox().started == (texts{"fail", "fail", "late"}));
}

BOOST_AUTO_TEST_CASE(applies_them_to_each_item_in_a_short_loop) {
  BOOST_TEST(output_of("steps: [{run: '{{item}}', loop: {over: [fail, b]}, "
                       "on_error: [run: mended], finally: [run: once]}]") ==
             "mended\nb");
  BOOST_TEST(sandbox().started == (texts{"fail", "mended", "b", "once"}));
  output_of(
      "steps: [{run: x, loop: {over: [a, b]}, finally: [run: '{{item}}']}]");
  BOOST_TEST(provider->made.at(1)->started == (texts{"x", "a", "x", "b"}));
}

BOOST_AUTO_TEST_CASE(runs_finally_when_cancelled_for_a_bounded_time) {
  start("steps: [{if: {condition: 'true', then: [{run: hang, finally: [run: "
        "hang inner]}]}, finally: [run: hang outer]}]");
  cancel();
  advance(9s);
  BOOST_TEST(sandbox().started == (texts{"hang", "hang inner"}));
  advance(10s);
  BOOST_TEST(sandbox().started.back() == "hang outer");
  BOOST_TEST(sandbox().releases == 0);
  advance(1s);
  BOOST_TEST(to_string(result.value().state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(runs_finally_when_a_sibling_fails) {
  start("steps: [parallel: [{run: hang, finally: [run: tidy]}, {run: hang too, "
        "timeout: 1}]]");
  advance(2s);
  BOOST_TEST(has(result.value().error, "timeout"));
  BOOST_TEST(sandbox().started.back() == "tidy");
}

BOOST_AUTO_TEST_CASE(keeps_the_time_of_a_finally_when_the_run_is_cancelled) {
  start("steps: [{parallel: [{run: hang, finally: [run: hang inner]}, {run: "
        "hang too, timeout: 1}], finally: [run: outer]}]");
  advance(2s);
  BOOST_TEST(sandbox().started.back() == "hang inner");
  cancel();
  advance(5s);
  BOOST_TEST_REQUIRE(sandbox().releases == 0);
  sandbox().finish("hang inner");
  settle();
  BOOST_TEST(sandbox().started.back() == "outer");
  BOOST_TEST(to_string(result.value().state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(runs_no_finally_if_its_condition_is_false) {
  BOOST_TEST(
      output_of(
          "steps: [run: a, {run: b, when: 'false', finally: [run: c]}]") ==
      "a");
  BOOST_TEST(sandbox().started == texts{"a"});
}

BOOST_AUTO_TEST_CASE(is_not_tried_again_by_a_resume_once_it_is_handled) {
  const auto* yaml = "steps: [{run: fail, on_error: [run: mended], finally: "
                     "[run: tidy]}, action: '{{previous_output}}']";
  model->replies = {breaks(fault::refused)};
  error_of(yaml);
  stop_after();
  BOOST_TEST(output_of(yaml) == "mended");
  BOOST_TEST(commands().empty());
}

BOOST_AUTO_TEST_CASE(runs_again_with_its_handlers_when_a_failed_run_resumes) {
  const auto* yaml = "steps: [{run: fail, on_error: [run: first, run: fail "
                     "too], finally: [run: tidy]}]";
  for (int start = 0; start < 3; ++start) {
    error_of(yaml);
    BOOST_TEST(commands() == (texts{"fail", "first", "fail too", "tidy"}));
    stop_after();
  }
}

BOOST_AUTO_TEST_CASE(warns_a_step_that_reads_what_a_failure_left_over) {
  output_of(
      "steps: [run: old, {run: x, when: 'false'}, run: '{{previous_output}}', "
      "{run: fail, skip_on_failure: true}, action: go]");
  BOOST_TEST(warnings().empty());
  output_of("steps: [run: old, {run: fail, skip_on_failure: true}, parallel: "
            "[run: '{{previous_output}}']]");
  BOOST_TEST(has(warnings().at(0), "the step before it failed"));
}

BOOST_AUTO_TEST_SUITE_END()
