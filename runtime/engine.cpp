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
struct runtime::parts {
  parts(services given, std::size_t max_model_calls,
        caf::actor_system* borrowed, type_registrar add_types)
      : owned(borrowed != nullptr ? nullptr
                                  : std::make_unique<own_system>(add_types)),
        system(borrowed != nullptr ? *borrowed : owned->system),
        machine(given.machine), outside(std::move(given)),
        runs(system, max_model_calls) {
    // A borrowed system cannot be asked when our actors are done. But each that
    // could still reach the machine holds this.
    const auto last_gone = std::make_shared<std::promise<void>>();
    unused = last_gone->get_future();
    outside.machine = {machine.get(),
                       [last_gone](host*) { last_gone->set_value(); }};
  }

  std::unique_ptr<own_system> owned;
  caf::actor_system& system;
  std::shared_ptr<host> machine;
  services outside;
  std::future<void> unused;
  stage runs;
};

runtime::runtime(services outside, std::size_t max_model_calls,
                 caf::actor_system* borrowed, type_registrar add_types)
    : parts_(std::make_unique<parts>(std::move(outside), max_model_calls,
                                     borrowed, add_types)) {}

runtime::~runtime() {
  cancel_all();
  parts_->outside.machine.reset();
  parts_->unused.wait();
}

bool runtime::has_its_types() {
  return compat::is_registered<caf::id_block::troupe_core>();
}

tl::expected<std::shared_ptr<run_plan>, diagnostics>
runtime::plan(std::shared_ptr<const flow> whole, run_options options) const {
  return plan_run(std::move(whole), std::move(options), parts_->outside);
}

cancellation runtime::launch(std::shared_ptr<run_plan> plan,
                             std::function<void(run_result)> answer) {
  return [supervisor = parts_->runs.start(std::move(plan), std::move(answer))] {
    compat::post(supervisor, cancel_run{});
  };
}

void runtime::cancel_all() {
  parts_->runs.close();
}
caf::actor_system& runtime::system() const {
  return parts_->system;
}
host& runtime::machine() const {
  return *parts_->machine;
}

} // namespace troupe::core
