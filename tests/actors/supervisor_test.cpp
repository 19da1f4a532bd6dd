#include "actors/base/run_plan.hpp"
#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_supervisor, actor_fixture)

namespace {

/// Stands for any bug that makes a step's actor throw.
struct throwing_tool final : tool {
  const tool_spec& spec() const override { return described; }

  troupe::core::result<sandbox_call> plan(const value&,
                                          const tool_session&) const override {
    throw std::logic_error{"a planted bug"};
  }

  tool_result present(const value&, sandbox_answer,
                      tool_session&) const override {
    return {};
  }

  tool_spec described{.name = "broken"};
};

constexpr const char* hanging = "{run_on: local, steps: [run: hang]}";

} // namespace

BOOST_AUTO_TEST_CASE(it_answers_only_after_the_release) {
  start(hanging);
  sandbox().slow_to_release = true;
  sandbox().finish("hang");
  advance(1h);
  BOOST_TEST(sandbox().releases == 1);
  BOOST_TEST(!result.has_value());
  sandbox().notify(sandbox_released{.unconfirmed = "reclaim me"});
  settle();
  BOOST_TEST(result.value().output == "hang");
  BOOST_TEST(result->unreleased == texts{"reclaim me"});
}

BOOST_AUTO_TEST_CASE(a_sandbox_that_ends_twice_does_not_count_for_another) {
  model->replies = {calls({{"1", "read_file", R"({"path":"hang"})"}})};
  start(R"({run_on: local, agents: {loner: {compute: docker}},
    steps: [run: a, loner]})");
  provider->made.at(1)->slow_to_release = true;
  cancel();
  BOOST_TEST(sandbox().releases == 1);
  compat::post(plan().supervisor,
               sandbox_closed{plan().placements.at(0).sandbox->id()});
  kill_sandbox_actor(0);
  advance(1h);
  BOOST_TEST(!result.has_value());
  provider->made.at(1)->notify(sandbox_released{});
  settle();
  BOOST_TEST(result.has_value());
}

BOOST_AUTO_TEST_CASE(a_server_that_stops_twice_does_not_count_for_another) {
  const auto silent = std::make_shared<fake_server>(due);
  silent->stop_reports = 0;
  server->stop_reports = 2;
  edit_plan = [&](run_plan& planned) {
    planned.servers = {{server.get(), server}, {silent.get(), silent}};
  };
  start("steps: [action: a]");
  advance(1h);
  BOOST_TEST(!result.has_value());
  compat::post(plan().supervisor, server_stopped{silent.get()});
  settle();
  BOOST_TEST(result.value().output == "a");
}

BOOST_AUTO_TEST_CASE(only_a_run_that_succeeds_gives_its_history) {
  const std::string flow = "{run_on: local, agents: {a: }, steps: [{agent: a, "
                           "action: hi}, run: hang]}";
  start(flow);
  const void* remembering = plan().agents.begin()->first;
  sandbox().finish("hang");
  settle();
  BOOST_TEST_REQUIRE(!!result.value().history);
  BOOST_TEST(text_of(result->history->of(remembering).at(0).reply) == "hi");

  start(flow);
  auto& second = *provider->made.at(1);
  second.slow_to_release = true;
  second.finish("hang");
  settle();
  second.notify(sandbox_released{.failure = "nothing came back"});
  settle();
  BOOST_TEST(result.value().error == "nothing came back");
  BOOST_TEST(!result->history);
}

BOOST_AUTO_TEST_CASE(a_failed_step_fails_the_run_and_releases) {
  BOOST_TEST(error_of("{run_on: local, steps: [run: fail, run: later]}") ==
             "step 1:run failed: exit 1: fail");
  BOOST_TEST(sandbox().started == texts{"fail"});
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(an_actor_that_throws_fails_the_run_and_releases) {
  services.catalogue.tools.push_back(std::make_shared<throwing_tool>());
  BOOST_TEST(has(error_of("{run_on: local, steps: [run: a, parallel: [run: "
                          "hang, tool: broken]]}"),
                 "a planted bug"));
  BOOST_TEST(sandbox().open.empty());
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(a_killed_step_fails_the_run_and_releases) {
  start(hanging);
  kill_newest_actor();
  BOOST_TEST(result.value().error == "step 1:run failed: its actor was killed");
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(a_killed_supervisor_still_releases) {
  start(hanging);
  kill_supervisor();
  BOOST_TEST(to_string(result.value().state) == "failed");
  BOOST_TEST(sandbox().releases == 1);
  BOOST_TEST(live_actors() == 0U);
}

BOOST_AUTO_TEST_CASE(
    steps_that_will_not_stop_lose_their_sandbox_at_a_deadline) {
  start(hanging);
  sandbox().ignores_cancels = true;
  cancel();
  advance(1999ms);
  BOOST_TEST(sandbox().releases == 0);
  advance(1ms);
  BOOST_TEST(sandbox().releases == 1);
  BOOST_TEST(to_string(result.value().state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(no_step_starts_while_a_lossless_reader_lags) {
  events->behind = true;
  start("steps: [action: go]");
  BOOST_TEST(model->requests.empty());
  events->behind = false;
  events->waiting.front()();
  settle();
  BOOST_TEST(result.value().output == "go");
}

BOOST_AUTO_TEST_CASE(a_path_names_the_item_the_round_and_the_attempt) {
  error_of(R"({steps: [{name: each, loop: {over: [x]}, steps: [
    {repeat: {times: 1}, run: fail, max_retries: 1}]}]})");
  BOOST_TEST(events->of<events::step_started>().back().first ==
             "1:each/[0]/1:repeat/round-1:run");
  BOOST_TEST(has(result->error, "round-1:run/attempt-2 failed"));
}

BOOST_AUTO_TEST_CASE(usage_is_summed_over_the_run) {
  output_of("steps: [action: a, parallel: [action: b, action: c]]");
  BOOST_TEST(result->usage.tokens.input == 21U);
  BOOST_TEST(result->usage.tokens.output == 9U);
  BOOST_TEST(result->usage.calls == 3U);
}

BOOST_AUTO_TEST_SUITE_END()
