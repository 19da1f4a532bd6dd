#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(containers, actor_fixture)

BOOST_AUTO_TEST_CASE(a_sequence_hands_on_outputs_and_names) {
  BOOST_TEST(
      output_of(R"(steps: [{name: one, run: a}, {run: b, output_variable: v},
    run: '{{one_output}} {{v}} {{step_output}} {{previous_output}}'])") ==
      "a b b b");
}

BOOST_AUTO_TEST_CASE(
    parallel_joins_and_merges_in_written_order_whichever_ends_first) {
  start(
      R"(steps: [parallel: [{run: hang, output_variable: v}, {run: b, output_variable: v}],
    run: '{{v}} {{parallel_outputs}} {{previous_output}}'])");
  sandbox().finish("hang");
  settle();
  BOOST_TEST(result.value().output == "b [\"hang\",\"b\"] hang\n---\nb");
}

BOOST_AUTO_TEST_CASE(
    a_failed_branch_ends_its_siblings_before_the_flow_goes_on) {
  start(
      R"(steps: [{parallel: [run: hang, run: hang2], skip_on_failure: true}, run: next])");
  sandbox().ignores_cancels = true;
  sandbox().answer(sandbox().open.rbegin()->first, prints("", 1));
  settle();
  BOOST_TEST(!result.has_value());
  sandbox().finish("hang");
  settle();
  BOOST_TEST(result.value().output == "next");
}

BOOST_AUTO_TEST_CASE(
    a_skipped_branch_is_null_in_the_list_and_absent_from_the_text) {
  BOOST_TEST(
      output_of(
          R"(steps: [parallel: [{run: fail, skip_on_failure: true}, run: b],
    run: '{{parallel_outputs}} {{previous_output}}'])") == "[null,\"b\"] b");
}

BOOST_AUTO_TEST_CASE(on_failure_finish_runs_the_rest_and_lists_the_failures) {
  const auto error = error_of(R"(steps: [{run: '{{item}}', on_failure: finish,
    loop: {over: [fail1, b, fail2, d], parallel: true, max_workers: 1}}])");
  BOOST_TEST(sandbox().started.size() == 4U);
  BOOST_TEST(error == "step 1:loop failed in 2 of its 4 branches:\n"
                      "  step 1:loop/[0]:run failed: exit 1: fail1\n"
                      "  step 1:loop/[2]:run failed: exit 1: fail2");
}

BOOST_AUTO_TEST_CASE(max_workers_bounds_a_loop) {
  BOOST_TEST(
      output_of(R"({variables: {n: 2}, steps: [{run: '{{item}}{{loop_index}}',
    loop: {over: [a, b, c, d], parallel: true, max_workers: '{{n}}'}}]})") ==
      "a 0\nb 1\nc 2\nd 3");
  BOOST_TEST(sandbox().most_open == 2U);
}

BOOST_AUTO_TEST_CASE(a_very_wide_loop_keeps_a_bounded_number_of_actors) {
  folder.write("items", times(6000, "hang\n"));
  start("steps: [{run: '{{item}}', loop: {from_file: items, parallel: true}}]");
  BOOST_TEST(sandbox().open.size() == 64U);
  BOOST_TEST(live_actors() > 4096U);
  BOOST_TEST(live_actors() < 4200U);
}

BOOST_AUTO_TEST_CASE(a_wide_loop_gives_way_on_a_scheduler_that_never_makes_it) {
  messages_in_a_turn = std::numeric_limits<std::size_t>::max();
  folder.write("items", times(2000, "x\n"));
  BOOST_TEST(output_of("steps: [{run: '{{item}}', loop: {from_file: items, "
                       "parallel: true}}]") +
                 "\n" ==
             times(2000, "x\n"));
  BOOST_TEST(most_spawned_in_a_turn > 1U);
  BOOST_TEST(most_spawned_in_a_turn <= 256U);
}

BOOST_AUTO_TEST_CASE(a_sequential_loop_hands_on_each_result_but_no_variable) {
  BOOST_TEST(
      output_of(
          R"({variables: {v: '-'}, steps: [run: start, {loop: {over: [a, b]}, steps: [
    {run: '{{previous_output}} {{v}} {{item}}', output_variable: v}]}]})") ==
      "start - a\nstart - a - b");
}

BOOST_AUTO_TEST_CASE(a_loop_stops_early_at_its_word_or_its_limit) {
  BOOST_TEST(output_of("steps: [{run: '{{item}}', loop: {over: [a, end, c], "
                       "until: END}}]") == "a\nend");
  BOOST_TEST(output_of("steps: [{run: '{{item}}', loop: {over: [a, b], "
                       "max_iterations: 1}}]") == "a");
}

BOOST_AUTO_TEST_CASE(a_loop_s_output_variable_is_the_list) {
  BOOST_TEST(output_of(R"(steps: [
    {name: l, run: '{{item}}', loop: {over: [a, fail]}, output_variable: v, skip_on_failure: true},
    action: '{{v}} {{l_output}}'])") == "[\"a\",null] a");
}

BOOST_AUTO_TEST_CASE(text_is_an_array_or_holds_one_or_is_one_item) {
  const auto over = [&](const char* text) {
    options.input = share(text);
    return output_of("steps: [{action: '<{{item}}>', loop: {over: input}}]");
  };
  BOOST_TEST(over("[1, \"b\"]") == "<1>\n<b>");
  BOOST_TEST(over("see [] and [x] then [\"a]\"].") == "<a]>");
  BOOST_TEST(over("one, two") == "<one, two>");
  BOOST_TEST(over(" \n") == "");
}

BOOST_AUTO_TEST_CASE(a_loop_s_own_source_is_not_appended_to_its_prompts) {
  model->replies = {says("a\nb")};
  output_of(R"(steps: [{action: list, output_variable: all},
    {action: '{{item}}', loop: {lines: all, parallel: true}},
    {action: '{{item}}', loop: {over: [z]}}])");
  BOOST_TEST(model->prompt(2) == "b");
  BOOST_TEST(model->prompt(3) == "z\n\nContext from previous step:\na\nb");
}

BOOST_AUTO_TEST_CASE(a_missing_source_fails_the_run) {
  BOOST_TEST(has(error_of("steps: [{run: x, loop: {over: nope}}]"), "'nope'"));
  BOOST_TEST(has(error_of("steps: [{run: x, loop: {from_csv: gone.csv}}]"),
                 "gone.csv"));
}

BOOST_AUTO_TEST_CASE(
    a_route_takes_the_equal_key_then_the_first_mentioned_then_the_default) {
  const auto after = [&](const char* answer, const char* routes) {
    model->replies = {says(answer)};
    return output_of(std::string{"steps: [action: a, route: {"} + routes +
                     "}]");
  };
  const auto* routes =
      "safe: [run: S], very safe: [run: V], yes: [run: Y], default: [run: D]";
  BOOST_TEST(after(" Very Safe\n", routes) == "V");
  BOOST_TEST(after("yes, it is very safe", routes) == "S");
  BOOST_TEST(after("unsafe, not safe", routes) == "D");
  BOOST_TEST(after("### Verdict: **YES**\n\nIt looks safe.", routes) == "Y");
  BOOST_TEST(after("__Yes__\nIt looks safe.", routes) == "Y");
  BOOST_TEST(after("Verdict: **Yes** - it looks safe.", routes) == "Y");
  BOOST_TEST(after("**Yes**, it looks safe.", routes) == "Y");
  BOOST_TEST(after("**Safe**: unsure\nVerdict: yes", routes) == "Y");
  BOOST_TEST(after("## Yes\n## Safe", routes) == "S");
  BOOST_TEST(after("perhaps", "safe: [run: S]") == "perhaps");
  BOOST_TEST(has(warnings().at(0), "'perhaps'"));
}

BOOST_AUTO_TEST_CASE(repeat_stops_on_its_word_and_warns_at_its_limit) {
  const auto* flow = R"(steps: [{action: a, repeat: {until: approved}},
    run: '{{repeat_iterations}} {{previous_output}}'])";
  model->replies = {says("NOT APPROVED"), says("Approved.")};
  BOOST_TEST(output_of(flow) == "2 Approved.");
  BOOST_TEST(warnings().empty());
  BOOST_TEST(output_of(flow) == "5 a");
  BOOST_TEST(has(warnings().at(0), "limit of 5 rounds"));
}

BOOST_AUTO_TEST_CASE(until_run_feeds_its_output_to_the_next_round) {
  const auto* flow = R"(steps: [repeat: {steps: [action: fix], times: 2,
    until_run: '{{previous_output}} log'}])";
  model->replies = {says("fail"), says("good")};
  output_of(
      R"(steps: [repeat: {steps: [action: fix], until_run: '{{previous_output}}'}])");
  BOOST_TEST(model->prompt(1) ==
             "fix\n\nContext from previous step:\nfail\n\nThe check `fail` "
             "failed, and printed the output above.");
  BOOST_TEST(result->output == "good");
  model->replies = {says("fail"), says("fail")};
  BOOST_TEST(has(error_of(flow), "limit of 2 rounds"));
}

BOOST_AUTO_TEST_CASE(
    an_if_takes_one_branch_and_an_absent_one_passes_the_output_on) {
  BOOST_TEST(
      output_of("steps: [run: '9', if: {condition: '{{previous_output}} < 80', "
                "then: [run: low], else: [run: high]}]") == "low");
  BOOST_TEST(
      output_of(
          "steps: [run: kept, if: {condition: 'false', then: [run: x]}]") ==
      "kept");
  BOOST_TEST(has(error_of("steps: [run: 'Score: 12', if: {condition: "
                          "'{{previous_output}} > 80'}]"),
                 "'Score: 12' and '80'"));
}

BOOST_AUTO_TEST_CASE(
    an_include_sees_the_parent_s_variables_and_gives_its_own_back) {
  folder.write("part/agents.yaml", R"({variables: {a: own, b: own, c: own},
    steps: [{run: '{{input}} {{a}} {{b}} {{c}}', output_variable: out}]})");
  BOOST_TEST(
      output_of(
          R"({input: top, variables: {a: parent, b: parent}, steps: [run: before,
    include: {recipe: part, variables: {b: here}}, run: '{{out}} {{c}} {{input}}']})") ==
      "before parent here own own top");
}

BOOST_AUTO_TEST_CASE(an_approve_step_waits_and_passes_the_output_on) {
  const auto* flow =
      "steps: [run: kept, approve: {description: 'Ship {{previous_output}}?'}]";
  BOOST_TEST(has(error_of(flow), "--yes"));
  options.approvals = person;
  start(flow);
  BOOST_TEST(person->subjects == texts{"Ship kept?"});
  person->reply(decision::yes);
  settle();
  BOOST_TEST(result.value().output == "kept");
  start(flow);
  person->reply(decision::no);
  settle();
  BOOST_TEST(has(result.value().error, "refused"));
}

BOOST_AUTO_TEST_CASE(a_team_runs_its_tasks_in_written_order) {
  BOOST_TEST(output_of(R"({topic: bees, task: shared, roles: {
    b: {tasks: {one: {description: 'on {topic}'}, two: {description: again}}}, a: }})") ==
             "shared");
  BOOST_TEST(model->prompt(0) == "on bees");
  BOOST_TEST(has(model->system(2), "Your Role: a"));
}

BOOST_AUTO_TEST_CASE(an_included_team_s_topic_is_its_own_input) {
  folder.write("team.yaml", "roles: {a: {goal: 'on {topic}'}}");
  BOOST_TEST(
      output_of(
          "{topic: cats, steps: [include: {recipe: team, input: dogs}]}") ==
      "on dogs");
  BOOST_TEST(output_of("{variables: {topic: cats}, steps: [include: {recipe: "
                       "team, input: dogs}]}") == "on cats");
}

BOOST_AUTO_TEST_CASE(a_loop_over_the_previous_output_takes_its_parsed_value) {
  model->replies = {says(R"({"items": []})")};
  BOOST_TEST(output_of("steps: [{action: a, output_json: {type: object}}, "
                       "{run: x, loop: {over: previous_output}}]") == "");
}

BOOST_AUTO_TEST_CASE(
    a_value_cannot_make_a_loop_read_outside_the_launch_directory) {
  options.launch_directory = folder.write("launch/keep", "").parent_path();
  options.input = share(folder.write("secret", "x").string());
  BOOST_TEST(has(error_of("steps: [{run: x, loop: {from_file: '{{input}}'}}]"),
                 "out of the launch"));
}

BOOST_AUTO_TEST_SUITE_END()
