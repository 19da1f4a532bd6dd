#include "actors/base/run_plan.hpp"
#include "messages/protocols/caf_scheduler.hpp"
#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

/// A run of two steps on another machine, stopped at the save between them.
struct saving_fixture : actor_fixture {
  saving_fixture() {
    options.journaled = true;
    edit_plan = [](run_plan& planned) {
      planned.placements.at(0).spec.calls_before = 0;
    };
    start("{run_on: local, steps: [run: a, run: b]}");
    BOOST_TEST_REQUIRE(sandbox().started == (texts{"a", "hang listing"}));
  }

  void answer_the_save(sandbox_reply reply) {
    sandbox().answer(sandbox().open.begin()->first, std::move(reply));
    settle();
  }
};

} // namespace

BOOST_FIXTURE_TEST_SUITE(saves_between_steps, saving_fixture)

BOOST_AUTO_TEST_CASE(the_next_step_waits_for_the_listing_and_the_copy) {
  answer_the_save(tree_listing{});
  BOOST_TEST(sandbox().started.back() == "hang copy");
  answer_the_save(file_written{});
  BOOST_TEST(result.value().output == "b");
}

BOOST_AUTO_TEST_CASE(a_listing_that_is_refused_warns_and_lets_the_run_go_on) {
  answer_the_save(fail("too many files", fault::refused));
  BOOST_TEST(sandbox().started == (texts{"a", "hang listing", "b"}));
  BOOST_TEST_REQUIRE(warnings().size() == 1U);
  BOOST_TEST(has(warnings().front(), "too many files"));
}

BOOST_AUTO_TEST_CASE(a_call_that_is_cancelled_behind_a_save_is_never_sent) {
  sandbox().slow_to_release = true;
  cancel();
  answer_the_save(fail("cancelled", fault::cancelled));
  BOOST_TEST(sandbox().started == (texts{"a", "hang listing"}));
}

BOOST_AUTO_TEST_CASE(a_merged_folder_is_discarded_without_waiting_for_a_save) {
  compat::post(plan().placements.at(0).sandbox,
               submit_call{.id = 1, .call = host_call{discard_merged{"f"}}});
  settle();
  BOOST_TEST(sandbox().started == (texts{"a", "hang listing", "discard"}));
}

BOOST_AUTO_TEST_SUITE_END()
