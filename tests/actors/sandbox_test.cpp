#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_sandbox_actor, actor_fixture)

BOOST_AUTO_TEST_CASE(a_run_without_a_tool_call_provisions_nothing) {
  BOOST_TEST(output_of("{run_on: local, steps: [action: think]}") == "think");
  BOOST_TEST(provider->made.empty());
}

BOOST_AUTO_TEST_CASE(two_hundred_first_calls_wait_for_one_sandbox) {
  provider->slow = true;
  start("{run_on: local, steps: [parallel: [" + times(200, "run: x,") + "]]}");
  BOOST_TEST_REQUIRE(provider->made.size() == 1U);
  BOOST_TEST(sandbox().started.empty());
  sandbox().notify(sandbox_ready{});
  settle();
  BOOST_TEST(sandbox().started.size() == 200U);
  BOOST_TEST(sandbox().most_open == 64U);
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(a_concurrency_of_one_is_strictly_serial_for_files_too) {
  output_of(R"({run_on: local, sandbox: {concurrency: 1}, steps: [parallel: [
    run: a, {tool: read_file, args: {path: b}}, run: c]]})");
  BOOST_TEST(sandbox().started == (texts{"a", "b", "c"}));
  BOOST_TEST(sandbox().most_open == 1U);
}

BOOST_AUTO_TEST_CASE(a_file_call_passes_commands_that_wait_for_a_slot) {
  start(R"({run_on: local, sandbox: {concurrency: 2}, steps: [parallel: [
    run: hang1, run: hang2, run: c, {tool: read_file, args: {path: f}}]]})");
  BOOST_TEST(sandbox().started == (texts{"hang1", "hang2", "f"}));
  sandbox().finish("hang2");
  settle();
  BOOST_TEST(sandbox().started.back() == "c");
}

BOOST_AUTO_TEST_CASE(no_command_passes_a_file_call_that_waits) {
  start("{run_on: local, steps: [parallel: [" +
        times(129, "{tool: read_file, args: {path: hang}},") + "run: c]]}");
  BOOST_TEST(sandbox().started == texts(128, "hang"));
}

BOOST_AUTO_TEST_CASE(a_provisioning_that_fails_answers_all_who_wait) {
  provider->slow = true;
  start("{run_on: local, steps: [parallel: [" + times(16, "run: x,") + "]]}");
  sandbox().notify(sandbox_failed{"no engine"});
  settle();
  BOOST_TEST(result.value().error == "no engine");
  BOOST_TEST(events->of<events::step_finished>().size() == 17U);
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(a_lost_sandbox_is_neither_replaced_nor_skipped) {
  start(R"({run_on: local, steps: [
    {run: hang, skip_on_failure: true, max_retries: 2}, action: later]})");
  sandbox().notify(sandbox_failed{"it died"});
  advance(1h);
  BOOST_TEST(result.value().error == "it died");
  BOOST_TEST(provider->made.size() == 1U);
  BOOST_TEST(model->requests.empty());
}

BOOST_AUTO_TEST_CASE(a_provider_that_throws_fails_the_run) {
  provider->throws = true;
  BOOST_TEST(has(error_of("{run_on: local, steps: [run: x]}"), "no capacity"));
}

BOOST_AUTO_TEST_CASE(a_cancel_during_provisioning_leaves_nothing) {
  provider->slow = true;
  start("{run_on: local, steps: [parallel: [run: a, run: b]]}");
  sandbox().slow_to_release = true;
  cancel();
  sandbox().notify(sandbox_ready{});
  sandbox().notify(sandbox_released{});
  settle();
  BOOST_TEST(to_string(result.value().state) == "cancelled");
  BOOST_TEST(sandbox().started.empty());
  BOOST_TEST(sandbox().releases == 1);
  BOOST_TEST(live_actors() == 0U);
}

BOOST_AUTO_TEST_CASE(an_agent_with_its_own_compute_has_one_sandbox_apart) {
  model->answer = [](const model_request& request) {
    return request.messages.back().from == speaker::tool
               ? says("done")
               : calls({{"1", "read_file",
                         R"({"path":")" + request.agent + "\"}"}});
  };
  folder.write("inner.yaml",
               "{agents: {deep: }, steps: [parallel: [deep, action: x]]}");
  output_of(
      R"({run_on: local, agents: {a: , loner: {compute: docker}, off: {compute: none}},
    steps: [a, loner, include: inner, loner, off]})");
  BOOST_TEST_REQUIRE(provider->made.size() == 2U);
  BOOST_TEST(sandbox().started == (texts{"a", "deep", "assistant"}));
  BOOST_TEST(provider->made[1]->started == (texts{"loner", "loner"}));
  BOOST_TEST(provider->made[1]->releases == 1);
  BOOST_TEST(model->requests.back().tools.empty());
}

BOOST_AUTO_TEST_CASE(a_loss_that_no_call_meets_is_still_reported) {
  start("{run_on: local, steps: [run: a, {action: hang, context: []}]}");
  sandbox().notify(sandbox_failed{"it died"});
  settle();
  BOOST_TEST(warnings() == texts{"it died"});
}

BOOST_AUTO_TEST_SUITE_END()
