#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(a_policy, actor_fixture)

BOOST_AUTO_TEST_CASE(a_false_condition_skips_any_kind_of_step) {
  BOOST_TEST(output_of(R"(steps: [run: kept, {run: x, when: '{{nope}}'},
    {parallel: [run: y], condition: 1 > 2}])") == "kept");
  BOOST_TEST(sandbox().started == texts{"kept"});
}

BOOST_AUTO_TEST_CASE(a_condition_that_reads_the_item_filters_a_loop) {
  BOOST_TEST(output_of("steps: [{run: '{{item}}', when: '{{item}} > 1', loop: "
                       "{over: [1, 2, 3]}}]") == "2\n3");
}

BOOST_AUTO_TEST_CASE(a_command_is_retried_only_when_asked) {
  start("steps: [{run: fail, max_retries: 2, retry_delay: 5}]");
  advance(9s);
  BOOST_TEST(sandbox().started.size() == 2U);
  advance(1s);
  BOOST_TEST(sandbox().started.size() == 3U);
  BOOST_TEST(to_string(result.value().state) == "failed");
}

BOOST_AUTO_TEST_CASE(a_skipped_failure_never_becomes_output) {
  model->replies = {says("kept"), breaks(fault::refused)};
  BOOST_TEST(
      output_of("steps: [action: a, {action: b, skip_on_failure: true}]") ==
      "kept");
  BOOST_TEST(
      has(events->of<events::step_finished>().back().second.error, "said no"));
}

BOOST_AUTO_TEST_CASE(a_time_limit_ends_the_step_and_its_request) {
  start("{agents: {a: {max_execution_time: 30}}, steps: [{agent: a, action: "
        "hang}]}");
  advance(29s);
  BOOST_TEST(!result.has_value());
  advance(1s);
  BOOST_TEST(has(result.value().error, "max_execution_time of 30 s"));
  BOOST_TEST(model->cancelled == 1);
}

BOOST_AUTO_TEST_CASE(a_guardrail_s_rejection_is_retried_with_its_reason) {
  const auto no = says(R"({"approved": false, "reason": "too long"})");
  const auto* flow =
      "steps: [{action: write, guardrail: Be brief., max_retries: 1}]";
  model->replies = {says("long"), no, says("short"),
                    says(R"({"approved": true})")};
  BOOST_TEST(output_of(flow) == "short");
  BOOST_TEST(model->prompt(1) ==
             "Requirement:\nBe brief.\n\nOutput to judge:\nlong");
  BOOST_TEST(model->prompt(2) ==
             "write\n\nYour last answer was rejected: too long");
  model->replies = {says("long"), no, says("long"), no};
  BOOST_TEST(has(error_of(flow), "guardrail rejected it: too long"));
}

BOOST_AUTO_TEST_CASE(a_reviewer_s_no_ends_the_run) {
  model->replies = {says("one"), says(R"({"approved": true})"), says("two"),
                    says(R"({"approved": false, "reason": "wrong"})")};
  BOOST_TEST(has(
      error_of(
          "{process: hierarchical, steps: [action: a, action: b, action: c]}"),
      "2:action failed: the reviewer rejected it: wrong"));
  BOOST_TEST(model->requests.size() == 4U);
}

BOOST_AUTO_TEST_CASE(a_verdict_that_stays_unclear_is_a_no) {
  model->answer = [](const model_request&) { return says("hmm"); };
  BOOST_TEST(has(
      error_of("steps: [{action: a, guardrail: Be brief., max_retries: 0}]"),
      "counts as a no"));
}

BOOST_AUTO_TEST_CASE(a_plan_is_stored_and_goes_nowhere_else) {
  model->replies = {says("the plan")};
  output_of(R"({input: hi, workflow: {planning: true, reasoning: true},
    steps: [action: first, {action: '{{execution_plan}}', context: []}]})");
  BOOST_TEST(has(model->system(0), "Your Role: Workflow Planner"));
  BOOST_TEST(model->prompt(1) == "Think step by step.\nfirst");
  BOOST_TEST(model->prompt(2) == "Think step by step.\nthe plan");
}

BOOST_AUTO_TEST_CASE(output_file_is_written_on_success_only) {
  output_of("steps: [{run: '{{item}}', loop: {over: [a, b]}, output_file: "
            "'out/{{item}}.txt'}]");
  BOOST_TEST(folder.read("out/b.txt") == "b");
  error_of("steps: [{run: fail, output_file: out/b.txt}]");
  BOOST_TEST(folder.read("out/b.txt") == "b");
}

BOOST_AUTO_TEST_CASE(
    a_value_cannot_lead_output_file_out_of_the_launch_directory) {
  options.launch_directory = folder.write("launch/keep", "").parent_path();
  std::filesystem::create_directory_symlink(folder.root,
                                            folder.root / "launch/link");
  for (const auto& name :
       {std::string{"../out"}, std::string{"link/out"},
        std::string{"gone/../link/out"}, (folder.root / "out").string()}) {
    options.input = share(name);
    BOOST_TEST(has(error_of("steps: [{run: x, output_file: '{{input}}'}]"),
                   "out of the launch"));
    BOOST_TEST(!folder.holds("out"));
  }
}

BOOST_AUTO_TEST_CASE(a_compound_step_is_retried_and_skipped_like_any_other) {
  BOOST_TEST(
      output_of(
          R"(steps: [run: kept, {parallel: [run: fail], max_retries: 1, skip_on_failure: true},
    {run: x, loop: {over: nope}, skip_on_failure: true}])") == "kept");
  BOOST_TEST(sandbox().started == (texts{"kept", "fail", "fail"}));
}

BOOST_AUTO_TEST_CASE(a_step_keeps_nothing_of_the_waits_that_are_over) {
  start(
      "{run_on: local, steps: [{run: fail, max_retries: 50, retry_delay: 1}]}");
  advance(40s);
  BOOST_TEST(sandbox().started.size() == 41U);
  BOOST_TEST(clock->cancellations_held() == 1);
}

BOOST_AUTO_TEST_CASE(a_step_keeps_nothing_of_offloaded_work_that_is_over) {
  folder.write("items.txt", "a\n");
  start("steps: [{loop: {from_file: items.txt}, action: hang}]");
  BOOST_TEST(model->requests.size() == 1U);
  BOOST_TEST(clock->cancellations_held() == 0);
}

BOOST_AUTO_TEST_SUITE_END()
