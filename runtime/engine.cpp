#include "runtime/engine.hpp"

#include <future>

#include "runtime/run_registry.hpp"

namespace troupe::core {
namespace {

struct own_config : caf::actor_system_config {
  explicit own_config(type_registrar add_types) {
    add_types(*this);
    // Work stealing polls, and would spend a share of a core while idle.
    compat::share_work(*this);
  }
};

struct own_system {
  explicit own_system(type_registrar add_types) : config(add_types) {}

  own_config config;
  caf::actor_system system{config};
};

} // namespace

void register_types(caf::actor_system_config& config) {
  compat::register_types<caf::id_block::troupe_core>(config);
}

/// Ended from the bottom up: the I/O thread may post to actors until it stops.
struct engine::parts {
  parts(core::services given, std::size_t max_model_calls,
        caf::actor_system* borrowed, type_registrar add_types)
      : owned(borrowed != nullptr ? nullptr
                                  : std::make_unique<own_system>(add_types)),
        system(borrowed != nullptr ? *borrowed : owned->system),
        executor(given.executor), services(std::move(given)),
        runs(system, max_model_calls) {
    // A borrowed system cannot be asked when our actors are done. But each that
    // could still reach the machine holds this.
    const auto last_gone = std::make_shared<std::promise<void>>();
    unused = last_gone->get_future();
    services.executor = {executor.get(), [last_gone](core::executor*) {
                           last_gone->set_value();
                         }};
  }

  std::unique_ptr<own_system> owned;
  caf::actor_system& system;
  std::shared_ptr<core::executor> executor;
  core::services services;
  std::future<void> unused;
  run_registry runs;
};

engine::engine(services services, std::size_t max_model_calls,
               caf::actor_system* borrowed, type_registrar add_types)
    : parts_(std::make_unique<parts>(std::move(services), max_model_calls,
                                     borrowed, add_types)) {}

engine::~engine() {
  cancel_all();
  parts_->services.executor.reset();
  parts_->unused.wait();
}

bool engine::has_its_types() {
  return compat::is_registered<caf::id_block::troupe_core>();
}

tl::expected<std::shared_ptr<run_plan>, diagnostics>
engine::plan(std::shared_ptr<const flow> flow, run_options options) const {
  return plan_run(std::move(flow), std::move(options), parts_->services);
}

cancellation engine::launch(std::shared_ptr<run_plan> plan,
                            std::function<void(run_result)> answer) {
  return [supervisor = parts_->runs.start(std::move(plan), std::move(answer))] {
    compat::post(supervisor, cancel_run{});
  };
}

void engine::cancel_all() {
  parts_->runs.close();
}
caf::actor_system& engine::system() const {
  return parts_->system;
}
executor& engine::executor() const {
  return *parts_->executor;
}

} // namespace troupe::core
