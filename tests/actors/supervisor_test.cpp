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
  sandbox().tell(sandbox_released{.unconfirmed = "reclaim me"});
  settle();
  BOOST_TEST(result.value().output == "hang");
  BOOST_TEST(result->unreleased == texts{"reclaim me"});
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
