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

/// Our own messages, without the public ones.
void register_types(caf::actor_system_config& config);

using type_registrar = void (*)(caf::actor_system_config&);

/// The one way in, for the command and for `troupe::runtime`.
class engine {
public:
  /// It makes an actor system of its own, with `add_types`, unless it is lent
  /// one.
  engine(services services, std::size_t max_model_calls,
         caf::actor_system* borrowed = nullptr,
         type_registrar add_types = register_types);

  /// Cancels what still runs, and returns once every sandbox is released.
  ~engine();

  /// False if a borrowed actor system could not carry its messages.
  static bool has_its_types();

  /// Starts nothing. Any thread may call it.
  tl::expected<std::shared_ptr<run_plan>, diagnostics>
  plan(std::shared_ptr<const flow> flow, run_options options) const;

  /// Starts a run and gives the means to cancel it, which must not outlive the
  /// runtime. `answer` is called once, on another thread, after the run's
  /// sandboxes are gone. For one thread at a time, as is `cancel_all`.
  cancellation launch(std::shared_ptr<run_plan> plan,
                      std::function<void(run_result)> answer);

  void cancel_all();

  caf::actor_system& system() const;
  core::executor& executor() const;

private:
  struct parts;
  std::unique_ptr<parts> parts_;
};

} // namespace troupe::core
