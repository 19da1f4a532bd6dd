#include "tests/actors/actor_fixture.hpp"

#include <caf/actor_registry.hpp>

#include "config/load.hpp"
#include "providers/builtin.hpp"
#include "providers/state/runs.hpp"
#include "runtime/planner.hpp"
#include "runtime/run_registry.hpp"
#include "tests/actors/stepped_system.hpp"

namespace troupe::core::test {

struct actor_fixture::caf_parts : stepped_system {
  std::optional<run_registry> runs;
  supervisor_handle supervisor;
  caf::actor_addr newest;
  std::vector<caf::actor_addr> sandbox_actors; ///< In the order of `made`.
  std::weak_ptr<const run_plan> plan;
};

actor_fixture::actor_fixture() : caf_parts_(std::make_unique<caf_parts>()) {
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
  if (caf_parts_->runs)
    caf_parts_->runs->close();
  advance(1h);
  for (const auto& each : provider->made)
    each->notify(sandbox_released{});
  settle();
  BOOST_TEST(live_actors() == 0U);
  // Whatever holds an actor's handle must go before the actor system does.
  for (const auto& each : provider->made)
    each->notify = nullptr;
  person->reply = nullptr;
  events->waiting.clear();
  clock->timers.clear();
  caf_parts_->system.await_actors_before_shutdown(false);
}

void actor_fixture::start(const std::string& yaml) {
  const auto loaded = config::load_flow(
      folder.write("flow.yaml", yaml),
      {.catalogue = services.catalogue, .launch_directory = folder.root});
  BOOST_TEST_REQUIRE(!!loaded.flow,
                     (loaded.flow ? "" : loaded.problems.front().what));
  if (!caf_parts_->runs)
    caf_parts_->runs.emplace(caf_parts_->system, max_model_calls);
  result.reset();
  auto planned = plan_run(loaded.flow, options, services).value();
  if (edit_plan)
    edit_plan(*planned);
  caf_parts_->plan = planned;
  caf_parts_->supervisor =
      caf_parts_->runs->start(std::move(planned), [this](run_result ended) {
        result = std::move(ended);
      });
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
  auto& jobs = caf_parts_->jobs;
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
    const auto running =
        dynamic_cast<caf::abstract_actor&>(*jobs.front()).address();
    if (!caf_parts_->newest || running.id() > caf_parts_->newest.id())
      caf_parts_->newest = running;
    const auto before = live_actors();
    caf_parts_->step(messages_in_a_turn);
    caf_parts_->sandbox_actors.resize(provider->made.size(), running);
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
  compat::post(caf_parts_->supervisor, cancel_run{});
  settle();
}

void actor_fixture::kill_supervisor() {
  caf::anon_send_exit(caf_parts_->supervisor, caf::exit_reason::kill);
  settle();
}

void actor_fixture::kill_newest_actor() {
  caf::anon_send_exit(caf_parts_->newest, caf::exit_reason::kill);
  settle();
}

void actor_fixture::kill_sandbox_actor(std::size_t index) {
  doom_sandbox_actor(index);
  settle();
}

void actor_fixture::doom_sandbox_actor(std::size_t index) {
  caf::anon_send_exit(caf_parts_->sandbox_actors.at(index),
                      caf::exit_reason::kill);
}

const run_plan& actor_fixture::plan() const {
  BOOST_TEST_REQUIRE(!caf_parts_->plan.expired());
  return *caf_parts_->plan.lock();
}

caf::actor_system& actor_fixture::system() {
  return caf_parts_->system;
}

std::size_t actor_fixture::live_actors() const {
  return caf_parts_->system.registry().running();
}

texts actor_fixture::warnings() const {
  texts all;
  for (const auto& each : events->of<events::warning>())
    all.push_back(each.second.message);
  return all;
}

} // namespace troupe::core::test
