#include <set>

#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(the_gate, actor_fixture)

BOOST_AUTO_TEST_CASE(it_holds_requests_in_flight_to_the_limit) {
  max_model_calls = 3;
  start("steps: [parallel: [" + times(10, "action: hang,") + "]]");
  BOOST_TEST(model->requests.size() == 3U);
}

BOOST_AUTO_TEST_CASE(a_cancel_stops_what_is_in_flight) {
  start("steps: [parallel: [action: hang, action: hang]]");
  cancel();
  BOOST_TEST(model->cancelled == 2);
  BOOST_TEST(to_string(result.value().state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(waits_double_until_the_retries_run_out) {
  model->answer = [](const auto&) { return breaks(fault::transient); };
  start("steps: [action: go]");
  for (const auto wait : {1000ms, 2000ms, 4000ms}) {
    const auto before = model->requests.size();
    advance(wait - 1ms);
    BOOST_TEST(model->requests.size() == before);
    advance(1ms);
    BOOST_TEST(model->requests.size() == before + 1);
  }
  BOOST_TEST(result.value().error ==
             "step 1:action failed: the server said no");
}

BOOST_AUTO_TEST_CASE(a_refusal_is_not_retried) {
  model->replies = {breaks(fault::refused)};
  error_of("steps: [action: go]");
  BOOST_TEST(model->requests.size() == 1U);
}

BOOST_AUTO_TEST_CASE(
    a_retry_waits_as_long_as_the_server_asks_and_holds_no_slot) {
  max_model_calls = 1;
  model->replies = {breaks(fault::transient, 9s)};
  start("steps: [parallel: [action: a, action: b]]");
  advance(8999ms);
  BOOST_TEST(model->requests.size() == 2U);
  advance(1ms);
  BOOST_TEST(result.value().output == "a\n---\nb");
}

BOOST_AUTO_TEST_CASE(a_retry_repeats_the_request_and_not_the_tools) {
  model->replies = {calls({{"1", "execute_command", R"({"command":"once"})"}}),
                    breaks(fault::transient)};
  BOOST_TEST(
      output_of("{run_on: local, steps: [{action: go, max_retries: 1}]}") ==
      "once");
  BOOST_TEST(sandbox().started == texts{"once"});
}

BOOST_AUTO_TEST_CASE(max_rpm_paces_one_agent_and_holds_up_no_other) {
  start(R"({input: go, agents: {slow: {max_rpm: 2}},
    steps: [parallel: [slow, slow, slow, slow, slow, action: free]]})");
  BOOST_TEST(model->requests.size() == 3U);
  advance(59s);
  BOOST_TEST(model->requests.size() == 3U);
  advance(1s);
  BOOST_TEST(model->requests.size() == 5U);
  advance(60s);
  BOOST_TEST(result.has_value());
}

BOOST_AUTO_TEST_CASE(a_model_that_throws_fails_only_its_own_request) {
  model->answer = [](const model_request& request) {
    if (joined_text(request.messages.back().content) == "bad")
      throw std::runtime_error{"a planted bug"};
    return says("fine");
  };
  BOOST_TEST(
      output_of(
          "steps: [{action: bad, skip_on_failure: true}, action: good]") ==
      "fine");
}

BOOST_AUTO_TEST_CASE(a_429_pauses_the_whole_endpoint_but_no_tool) {
  max_model_calls = 1;
  model->replies = {is_busy(8s)};
  start("{run_on: local, steps: [parallel: [action: a, action: b, run: c]]}");
  advance(7999ms);
  BOOST_TEST(model->requests.size() == 1U);
  BOOST_TEST(sandbox().started == texts{"c"});
  advance(2001ms); // The jitter is at most a quarter.
  BOOST_TEST(result.value().output == "a\n---\nb\n---\nc");
}

BOOST_AUTO_TEST_CASE(pauses_differ_from_one_to_the_next) {
  std::set<int> waits;
  for (int trial = 0; trial < 8; ++trial) {
    model->replies = {is_busy(8s)};
    start("steps: [action: a]");
    int steps = 0;
    for (; !result; ++steps)
      advance(10ms);
    waits.insert(steps);
  }
  BOOST_TEST(waits.size() > 1U);
}

BOOST_AUTO_TEST_CASE(refusals_that_come_together_halve_the_limit_once) {
  max_model_calls = 8;
  model->replies.assign(8, is_busy(1s));
  start("steps: [parallel: [" +
        times(8, "{action: a, max_retries: 0, skip_on_failure: true},") +
        times(20, "{action: hang, skip_on_failure: true},") + "]]");
  BOOST_TEST(model->requests.size() == 8U);
  advance(2s);
  BOOST_TEST(model->requests.size() == 8U + 4U);
}

BOOST_AUTO_TEST_CASE(the_limit_recovers_as_answers_come) {
  max_model_calls = 8;
  model->replies = {is_busy(), is_busy(), is_busy()};
  start("steps: [" + times(8, "action: a,") + "parallel: [" +
        times(20, "action: hang,") + "]]");
  advance(1h);
  BOOST_TEST(model->requests.size() == 3U + 8U + 8U);
}

BOOST_AUTO_TEST_CASE(an_endpoint_that_only_refuses_uses_up_the_retries) {
  model->answer = [](const auto&) { return is_busy(); };
  BOOST_TEST(has(error_of("steps: [action: a]"), "slow down"));
  BOOST_TEST(model->requests.size() == 4U);
}

BOOST_AUTO_TEST_CASE(bad_luck_at_a_busy_endpoint_does_not_use_up_the_retries) {
  int refusals = 0;
  model->answer = [&](const model_request& request) {
    return joined_text(request.messages.back().content) == "unlucky" &&
                   refusals++ < 6
               ? is_busy()
               : says("fine");
  };
  output_of(R"({agents: {steady: {max_rpm: 1}}, steps: [parallel: [
    {action: unlucky, max_retries: 1, retry_delay: 70},
    {agent: steady, repeat: {times: 12}}]]})");
  BOOST_TEST(refusals == 7);
}

BOOST_AUTO_TEST_CASE(a_request_can_be_cancelled_while_the_endpoint_is_paused) {
  model->replies = {is_busy(30min)};
  start("steps: [action: a]");
  cancel();
  BOOST_TEST(to_string(result.value().state) == "cancelled");
  advance(1h);
  BOOST_TEST(model->requests.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_wide_run_does_not_starve_a_later_one) {
  max_model_calls = 1;
  model->replies = {is_busy(1s)};
  start("steps: [parallel: [" + times(50, "action: wide,") + "]]");
  start("steps: [action: narrow]");
  advance(2s);
  BOOST_TEST(model->requests.size() == 52U);
  BOOST_TEST((model->prompt(1) == "narrow" || model->prompt(2) == "narrow"));
}

BOOST_AUTO_TEST_CASE(a_refused_request_waits_for_a_slow_server_s_only_slot) {
  model->answer = [](const auto&) { return is_busy(); };
  start("steps: [parallel: [action: hang, action: b]]");
  advance(1h);
  BOOST_TEST(model->requests.size() == 2U);
  BOOST_TEST(!result);
}

BOOST_AUTO_TEST_CASE(
    the_pause_stays_short_while_answers_come_between_refusals) {
  int asked = 0;
  model->answer = [&](const auto&) {
    return asked++ % 2 == 0 ? is_busy() : says("ok");
  };
  start("steps: [parallel: [" + times(8, "action: a,") + "]]");
  advance(20s);
  BOOST_TEST(to_string(result.value().state) == "succeeded");
}

BOOST_AUTO_TEST_SUITE_END()
