#pragma once

#include <random>

#include "actors/base/run_options.hpp"
#include "flows/flow.hpp"
#include "messages/interfaces/services.hpp"
#include "tests/actors/fakes.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scratch.hpp"

namespace caf {
class actor_system;
} // namespace caf

namespace troupe::core {
struct run_plan;
} // namespace troupe::core

namespace troupe::core::test {

using namespace std::chrono_literals;
using texts = std::vector<std::string>;

/// Runs real actors on one thread, one message at a time, in virtual time.
class actor_fixture {
public:
  actor_fixture();
  ~actor_fixture();

  /// Starts the flow and lets everything happen that needs no time to pass.
  void start(const std::string& yaml);

  /// Starts the flow, lets an hour pass, and returns the run's output. The run
  /// must succeed.
  std::string output_of(const std::string& yaml);

  /// Like `output_of`, but the run must fail. Returns the run's error.
  std::string error_of(const std::string& yaml);

  void settle();
  void advance(std::chrono::milliseconds span);
  void cancel();
  void kill_supervisor();

  /// Kills the actor that was spawned last, which is a leaf step if the flow
  /// has one branch.
  void kill_newest_actor();

  /// Kills the actor of `provider->made[index]`.
  void kill_sandbox_actor(std::size_t index = 0);

  /// Like `kill_sandbox_actor`, but only sends the exit message and runs
  /// nothing.
  void doom_sandbox_actor(std::size_t index = 0);

  /// The plan of the latest run, which must not have ended.
  const run_plan& plan() const;

  caf::actor_system& system();
  std::size_t live_actors() const;
  fake_sandbox& sandbox() const { return *provider->made.at(0); }
  texts warnings() const;

  scratch folder;
  callback_queue due;
  std::shared_ptr<manual_clock> clock = std::make_shared<manual_clock>(due);
  std::shared_ptr<fake_provider> provider =
      std::make_shared<fake_provider>(due);
  std::shared_ptr<fake_model> model = std::make_shared<fake_model>(due);
  std::shared_ptr<fake_server> server = std::make_shared<fake_server>(due);
  std::shared_ptr<recorded_events> events = std::make_shared<recorded_events>();
  std::shared_ptr<fake_approver> person = std::make_shared<fake_approver>();
  core::services services;
  run_options options;
  std::function<void(run_plan&)> edit_plan; ///< Called before a run starts.
  std::size_t max_model_calls = 64;
  std::size_t messages_in_a_turn = 1;
  std::size_t most_spawned_in_a_turn = 0;
  std::optional<run_result> result;
  /// If `shuffle` is set, messages and the fakes' callbacks come in a random
  /// order.
  std::optional<std::mt19937> shuffle;

private:
  struct caf_parts;
  std::unique_ptr<caf_parts> caf_parts_;
};

} // namespace troupe::core::test
