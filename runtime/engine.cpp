#include "runtime/engine.hpp"

#include <algorithm>
#include <mutex>
#include <thread>

#include "messages/protocols/caf_scheduler.hpp"
#include "runtime/keep_alive.hpp"
#include "runtime/logger_scope.hpp"
#include "runtime/planner.hpp"
#include "runtime/run_registry.hpp"

namespace troupe::core {
namespace {

/// CAF starts four workers even on two cores, where they take turns to no gain.
/// Two are the fewest with which one long handler does not hold up every run.
std::size_t most_busy_workers() {
  return std::max(2U, std::thread::hardware_concurrency());
}

struct own_config : caf::actor_system_config {
  explicit own_config(type_registrar add_types) {
    add_types(*this);
    // Work stealing polls, and would spend a share of a core while idle.
    compat::share_work(*this, most_busy_workers());
  }
};

struct own_system {
  explicit own_system(type_registrar add_types) : config(add_types) {}

  own_config config;
  caf::actor_system system{config};
};

/// The members end from the bottom up, so the engine stays until the
/// supervisor's handle has gone.
struct run_canceller {
  void operator()() const { compat::post(supervisor, cancel_run{}); }

  std::shared_ptr<core::executor> executor;
  supervisor_handle supervisor;
};

/// If more workers were busy than there are cores, a host's actor would wait
/// for the kernel to give its worker a core.
std::size_t turns_on(caf::actor_system& system) {
  return std::clamp<std::size_t>(compat::worker_count(system), 2,
                                 most_busy_workers());
}

} // namespace

void register_types(caf::actor_system_config& config) {
  compat::register_types<caf::id_block::troupe_core>(config);
}

/// The actor system ends last, because the I/O thread may post to actors until
/// it stops.
struct engine::parts {
  parts(core::services given, std::size_t max_model_calls,
        caf::actor_system* borrowed, type_registrar add_types)
      : owned(borrowed != nullptr ? nullptr
                                  : std::make_unique<own_system>(add_types)),
        system(borrowed != nullptr ? *borrowed : owned->system),
        executor(given.executor), services(std::move(given)),
        runs(system, max_model_calls) {
    services.executor = executor_users.share();
    if (borrowed != nullptr)
      turns = std::make_shared<turn_queue>(turns_on(system));
  }

  std::unique_ptr<own_system> owned;
  caf::actor_system& system;
  std::shared_ptr<core::executor> executor;
  /// A borrowed actor system cannot be asked when troupe's actors are done.
  /// Instead, each actor that could still use the executor holds a share of it.
  keep_alive<core::executor> executor_users{*executor};
  core::services services;
  /// Keeps a host's actors from waiting behind thousands of troupe's. A system
  /// of the engine's own has no need of it.
  std::shared_ptr<turn_queue> turns;
  std::mutex runs_mutex;
  run_registry runs;
};

engine::engine(services services, std::size_t max_model_calls,
               caf::actor_system* borrowed, type_registrar add_types) {
  const logger_scope borrowed_thread;
  parts_ = std::make_unique<parts>(std::move(services), max_model_calls,
                                   borrowed, add_types);
}

engine::~engine() {
  close();
}

void engine::close() {
  cancel_all();
  parts_->services.executor.reset();
  parts_->executor_users.close_and_wait();
}

bool engine::has_its_types() {
  return compat::is_registered<caf::id_block::troupe_core>();
}

tl::expected<std::shared_ptr<run_plan>, diagnostics>
engine::plan(std::shared_ptr<const flow> flow, run_options options) const {
  return plan_run(std::move(flow), std::move(options), parts_->services);
}

cancellation engine::spawn_run(std::shared_ptr<run_plan> plan,
                               std::function<void(run_result)> answer) {
  const std::lock_guard held{parts_->runs_mutex};
  const logger_scope borrowed_thread;
  const compat::turn_scope inherited{parts_->turns};
  return run_canceller{parts_->services.executor,
                       parts_->runs.start(std::move(plan), std::move(answer))};
}

void engine::cancel_all() {
  const std::lock_guard held{parts_->runs_mutex};
  parts_->runs.close();
}

caf::actor_system& engine::system() const {
  return parts_->system;
}

std::shared_ptr<executor> engine::share_executor() const {
  return parts_->services.executor;
}

executor& engine::executor() const {
  return *parts_->executor;
}

} // namespace troupe::core
