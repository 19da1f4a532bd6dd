#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

BOOST_FIXTURE_TEST_SUITE(a_forking_step, actor_fixture)

BOOST_AUTO_TEST_CASE(that_fails_is_retried_only_once_its_sandboxes_are_gone) {
  start(R"({run_on: local, steps: [{workspace: private, max_retries: 1,
    parallel: [run: hang-a, run: hang-b]}]})");
  BOOST_TEST_REQUIRE(provider->made.size() == 2U);
  provider->made[1]->slow_to_release = true;
  sandbox().answer(sandbox().open.begin()->first, prints("broken", 1));
  advance(1h);
  BOOST_TEST(provider->made[1]->releases == 1);
  BOOST_TEST(provider->made.size() == 2U);
  provider->made[1]->notify(sandbox_released{});
  advance(1h);
  BOOST_TEST(provider->made.size() == 4U);
}

BOOST_AUTO_TEST_CASE(that_is_cancelled_keeps_a_sandbox_for_its_finally) {
  start("{run_on: local, steps: [{workspace: private, parallel: [{run: hang, "
        "finally: [run: tidy]}]}]}");
  cancel();
  advance(1s);
  BOOST_TEST(sandbox().started == (texts{"hang", "tidy"}));
  BOOST_TEST(sandbox().releases == 1);
  BOOST_TEST(to_string(result.value().state) == "cancelled");
}

BOOST_AUTO_TEST_CASE(that_is_cancelled_ends_before_its_run_however_slowly) {
  for (unsigned seed = 0; seed < 10; ++seed) {
    start("{run_on: local, steps: [{workspace: private, parallel: [run: "
          "hang]}]}");
    auto& slow = *provider->made.back();
    slow.slow_to_release = true;
    cancel();
    advance(1h);
    BOOST_TEST(!result.has_value());
    shuffle.emplace(seed);
    slow.notify(sandbox_released{});
    settle();
    BOOST_TEST(to_string(result.value().state) == "cancelled");
    BOOST_TEST(
        std::holds_alternative<events::run_finished>(events->all.back().body));
  }
}

BOOST_AUTO_TEST_SUITE_END()
