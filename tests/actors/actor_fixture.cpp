#include "tests/actors/actor_fixture.hpp"

#include <caf/actor_registry.hpp>

#include "config/load.hpp"
#include "providers/builtin.hpp"
#include "providers/state/runs.hpp"
#include "runtime/run_registry.hpp"
#include "tests/actors/stepped_system.hpp"

namespace troupe::core::test {

struct actor_fixture::theatre : stepped_system {
  std::optional<run_registry> runs;
  supervisor_handle supervisor;
  caf::actor_addr newest;
};

actor_fixture::actor_fixture() : theatre_(std::make_unique<theatre>()) {
  services = {
      .catalogue = builtin_catalogue(),
      .executor = clock,
      .provider = [this](const std::string&) { return provider; },
      .model_for = [this](const model_choice&) { return model; },
      .server_for = [this](const mcp_settings&) { return server; },
      .host_variable = [](const std::string&) { return std::nullopt; },
  };
  options = {.id = new_run_id(),
             .launch_directory = folder.root,
             .state_directory = folder.root / "state",
             .events = events};
}

actor_fixture::~actor_fixture() {
  if (theatre_->runs)
    theatre_->runs->close();
  advance(1h);
  for (const auto& each : provider->made)
    each->tell(sandbox_released{});
  settle();
  BOOST_TEST(live_actors() == 0U);
  // Whatever holds an actor's handle must go before the actor system does.
  for (const auto& each : provider->made)
    each->tell = nullptr;
  person->reply = nullptr;
  events->waiting.clear();
  clock->timers.clear();
  theatre_->system.await_actors_before_shutdown(false);
}

void actor_fixture::start(const std::string& yaml) {
  const auto loaded = config::load_flow(
      folder.write("flow.yaml", yaml),
      {.catalogue = services.catalogue, .launch_directory = folder.root});
  BOOST_TEST_REQUIRE(!!loaded.flow,
                     (loaded.flow ? "" : loaded.problems.front().what));
  if (!theatre_->runs)
    theatre_->runs.emplace(theatre_->system, max_model_calls);
  result.reset();
  theatre_->supervisor = theatre_->runs->start(
      plan_run(loaded.flow, options, services).value(),
      [this](run_result ended) { result = std::move(ended); });
  settle();
}

std::string actor_fixture::output_of(const std::string& yaml) {
  start(yaml);
  advance(1h);
  BOOST_TEST_REQUIRE(result.has_value());
  BOOST_TEST_REQUIRE(to_string(result->state) == "succeeded", result->error);
  return result->output;
}

std::string actor_fixture::error_of(const std::string& yaml) {
  start(yaml);
  advance(1h);
  BOOST_TEST_REQUIRE(result.has_value());
  BOOST_TEST(to_string(result->state) == "failed");
  BOOST_TEST(result->output == "");
  return result->error;
}

void actor_fixture::settle() {
  auto& jobs = theatre_->jobs;
  while (!jobs.empty() || !due.empty()) {
    const auto pick = shuffle ? (*shuffle)() % (jobs.size() + due.size()) : 0;
    if (pick >= jobs.size()) {
      std::swap(due.front(), due[pick - jobs.size()]);
      const auto next = std::move(due.front());
      due.pop_front();
      next();
      continue;
    }
    std::swap(jobs.front(), jobs[pick]);
    if (auto* actor = dynamic_cast<caf::abstract_actor*>(jobs.front());
        actor != nullptr &&
        (!theatre_->newest || actor->id() > theatre_->newest.id()))
      theatre_->newest = actor->address();
    const auto before = live_actors();
    theatre_->step(messages_in_a_turn);
    most_spawned_in_a_turn = std::max(most_spawned_in_a_turn,
                                      std::max(before, live_actors()) - before);
  }
}

void actor_fixture::advance(std::chrono::milliseconds span) {
  const auto limit = clock->now() + span;
  do
    settle();
  while (clock->step_towards(limit));
}

void actor_fixture::cancel() {
  compat::post(theatre_->supervisor, cancel_run{});
  settle();
}

void actor_fixture::kill_supervisor() {
  caf::anon_send_exit(theatre_->supervisor, caf::exit_reason::kill);
  settle();
}

void actor_fixture::kill_newest_actor() {
  caf::anon_send_exit(theatre_->newest, caf::exit_reason::kill);
  settle();
}

std::size_t actor_fixture::live_actors() const {
  return theatre_->system.registry().running();
}

texts actor_fixture::warnings() const {
  texts all;
  for (const auto& each : events->of<events::warning>())
    all.push_back(each.second.message);
  return all;
}

} // namespace troupe::core::test
