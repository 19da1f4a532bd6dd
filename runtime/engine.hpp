#pragma once

#include "actors/base/run_options.hpp"
#include "flows/flow.hpp"
#include "messages/interfaces/services.hpp"

namespace caf {
class actor_system;
class actor_system_config;
} // namespace caf

namespace troupe::core {

struct run_plan;

/// Registers troupe's internal messages, but not the public ones.
void register_types(caf::actor_system_config& config);

using type_registrar = void (*)(caf::actor_system_config&);

/// What runs share: an actor system, the services of the outside world, and the
/// model gates. Runs are started on it through runtime/launch.hpp. Any thread
/// but an actor's may use it.
class engine {
public:
  /// Unless an actor system is `borrowed`, the engine makes its own, and calls
  /// `add_types` on its configuration.
  engine(services services, std::size_t max_model_calls,
         caf::actor_system* borrowed = nullptr,
         type_registrar add_types = register_types);

  /// Calls `close`.
  ~engine();

  /// False if troupe's messages are not registered with CAF, so that a borrowed
  /// actor system could not carry them.
  static bool has_its_types();

  /// Calls `plan_run` with this engine's services.
  tl::expected<std::shared_ptr<run_plan>, diagnostics>
  plan(std::shared_ptr<const flow> flow, run_options options) const;

  /// Spawns the supervisor of a run. `answer` is called once, on a scheduler
  /// thread, after the run's sandboxes are gone. The result cancels the run,
  /// and `close` waits for every copy of it to go.
  cancellation spawn_run(std::shared_ptr<run_plan> plan,
                         std::function<void(run_result)> answer);

  void cancel_all();

  /// Cancels every run, and returns once every sandbox is released and every
  /// actor has let go of its plan. No run may be planned afterwards.
  void close();

  // An actor may call these three.
  caf::actor_system& system() const;
  core::executor& executor() const;
  /// The executor, for a holder that `close` must wait for.
  std::shared_ptr<core::executor> share_executor() const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace troupe::core
