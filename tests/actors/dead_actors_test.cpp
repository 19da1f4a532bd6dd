// Nothing waits for ever on a model gate or a sandbox actor that has died.

#include "actors/base/run_plan.hpp"
#include "actors/sandbox/sandbox_actor.hpp"
#include "tests/actors/actor_fixture.hpp"

using namespace troupe::core;
using namespace troupe::core::test;

namespace {

struct gate_fixture : actor_fixture {
  using listener = compat::receiver<model_answered>;

  static listener::behavior_type keep_errors(listener::pointer, texts* heard) {
    return {[heard](const model_answered& answered) {
      heard->push_back(answered.reply ? ""
                                      : answered.reply.error().why.message);
    }};
  }

  model_gate_handle gate() const {
    return plan().agents.begin()->second.gate->current();
  }

  /// Sends a request from outside any run. Its answer is added to `errors`.
  void ask(const model_gate_handle& to) {
    compat::post(
        to, ask_model{.id = 1,
                      .promise = {system().spawn(keep_errors, &errors), 1}});
  }

  /// The gate dies at the next `settle`.
  void kill_gate() const {
    caf::anon_send_exit(gate(), caf::exit_reason::kill);
  }

  texts errors;
};

/// Lends each run a sandbox that the application owns.
struct loan_fixture : actor_fixture {
  loan_fixture() {
    edit_plan = [this](run_plan& planned) {
      auto& borrowed = planned.placements.at(0);
      if (!lent)
        lent = spawn_sandbox(system(), {.provider = provider,
                                        .spec = borrowed.spec,
                                        .events = events,
                                        .loans = loans,
                                        .executor = clock});
      borrowed.sandbox = lent;
      borrowed.is_lent = true;
    };
  }

  std::shared_ptr<sandbox_loans> loans = std::make_shared<sandbox_loans>();
  sandbox_handle lent;
};

constexpr const char* gate_stopped = "the model's gate has stopped";
constexpr const char* actor_killed = "the sandbox's actor was killed";

} // namespace

BOOST_FIXTURE_TEST_SUITE(a_dead_gate, gate_fixture)

BOOST_AUTO_TEST_CASE(fails_what_it_held_and_is_replaced_for_the_same_run) {
  max_model_calls = 1;
  start(R"(steps: [parallel: [{action: hang, skip_on_failure: true},
    {action: queued, skip_on_failure: true}], {action: later, context: []}])");
  kill_gate();
  settle();
  BOOST_TEST(model->cancelled == 1);
  BOOST_TEST(model->requests.size() == 2U);
  BOOST_TEST(result.value().output == "later");
}

BOOST_AUTO_TEST_CASE(is_replaced_for_new_runs_each_time) {
  for (int deaths = 0; deaths < 3; ++deaths) {
    start("steps: [action: hang]");
    kill_gate();
    settle();
    BOOST_TEST(has(result.value().error, gate_stopped));
    BOOST_TEST(output_of("steps: [action: next]") == "next");
  }
}

BOOST_AUTO_TEST_CASE(fails_a_request_that_was_still_in_its_mailbox) {
  start("steps: [action: hang]");
  kill_gate();
  ask(gate());
  settle();
  BOOST_TEST(errors == texts{gate_stopped});
}

BOOST_AUTO_TEST_CASE(fails_a_request_that_is_sent_after_its_death) {
  start("steps: [action: hang]");
  const auto dead = gate();
  kill_gate();
  settle();
  ask(dead);
  settle();
  BOOST_TEST(errors == texts{gate_stopped});
}

BOOST_AUTO_TEST_CASE(says_what_it_threw_and_is_replaced) {
  events->on_publish = [](const event& happened) {
    if (std::holds_alternative<events::model_asked>(happened.body))
      throw std::logic_error{"a planted bug"};
  };
  BOOST_TEST(has(error_of("steps: [action: a]"),
                 "the model's gate has stopped: a planted bug"));
  // The second request is still in the mailbox, so it is told no cause. CAF 1.x
  // fails it before the first.
  BOOST_TEST(has(error_of("steps: [parallel: [action: a, action: b]]"),
                 "the model's gate has stopped"));
  events->on_publish = nullptr;
  BOOST_TEST(output_of("steps: [action: next]") == "next");
}

BOOST_AUTO_TEST_CASE(hands_max_rpm_on_without_the_requests_that_it_held_back) {
  start(R"({input: go, agents: {slow: {max_rpm: 1}},
    steps: [slow, {agent: slow, skip_on_failure: true}, slow]})");
  kill_gate();
  advance(59s);
  BOOST_TEST(model->requests.size() == 1U);
  advance(1s);
  BOOST_TEST(model->requests.size() == 2U);
  BOOST_TEST(to_string(result.value().state) == "succeeded");
}

BOOST_AUTO_TEST_CASE(leaves_no_step_waiting_in_any_order_of_messages) {
  for (unsigned seed = 0; seed < 30; ++seed) {
    shuffle.emplace(seed);
    int asked = 0;
    model->answer = [&](const auto&) {
      if (++asked % 7 == 0)
        kill_gate();
      return says("fine");
    };
    output_of("steps: [parallel: [" +
              times(30, "{action: a, skip_on_failure: true},") + "]]");
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_FIXTURE_TEST_SUITE(a_dead_sandbox_actor, actor_fixture)

BOOST_AUTO_TEST_CASE(fails_its_run_and_releases) {
  start("{run_on: local, steps: [run: a, {action: hang, context: []}]}");
  kill_sandbox_actor();
  BOOST_TEST(result.value().error == "a sandbox's actor was killed");
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(fails_a_run_whose_files_it_was_bringing_back) {
  start("{run_on: local, steps: [run: hang]}");
  sandbox().slow_to_release = true;
  sandbox().finish("hang");
  settle();
  kill_sandbox_actor();
  BOOST_TEST(result.value().error == actor_killed);
  BOOST_TEST(result->unreleased.size() == 1U);
}

BOOST_AUTO_TEST_CASE(of_a_branch_fails_a_call_that_was_still_in_its_mailbox) {
  bool is_killed = false;
  events->on_publish = [&](const event& happened) {
    // The step publishes this just before it sends its call.
    if (std::holds_alternative<events::step_started>(happened.body) &&
        happened.path.ends_with("round-2:run") &&
        !std::exchange(is_killed, true))
      doom_sandbox_actor();
  };
  BOOST_TEST(has(error_of(R"({run_on: local, steps: [{workspace: private,
    parallel: [{repeat: {times: 2}, run: a}]}]})"),
                 actor_killed));
  BOOST_TEST(sandbox().started == texts{"a"});
  BOOST_TEST(sandbox().releases == 1);
}

BOOST_AUTO_TEST_CASE(of_a_branch_fails_the_step_whose_changes_it_was_saving) {
  start(
      "{run_on: local, steps: [{workspace: private, parallel: [run: hang]}]}");
  sandbox().slow_to_release = true;
  sandbox().finish("hang");
  settle();
  kill_sandbox_actor();
  BOOST_TEST(has(result.value().error, actor_killed));
}

BOOST_FIXTURE_TEST_CASE(that_is_lent_fails_later_calls, loan_fixture) {
  start("{run_on: local, steps: [run: a]}");
  kill_sandbox_actor();
  BOOST_TEST(loans->has_ended.load());
  BOOST_TEST(error_of("{run_on: local, steps: [run: b]}") == actor_killed);
}

BOOST_FIXTURE_TEST_CASE(that_is_lent_fails_a_wait_for_earlier_calls,
                        loan_fixture) {
  texts errors;
  const auto await_earlier = [&] {
    compat::post(
        lent,
        await_earlier_calls{callback_promise<bool>{[&](const auto& passed) {
          errors.push_back(passed ? "" : passed.error().message);
        }}});
  };
  start("{run_on: local, steps: [run: hang]}");
  await_earlier();
  kill_sandbox_actor();
  await_earlier();
  settle();
  BOOST_TEST(errors == texts(2, actor_killed));
}

BOOST_AUTO_TEST_SUITE_END()
