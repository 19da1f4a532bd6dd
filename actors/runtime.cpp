#include "actors/runtime.hpp"

#include <future>

#include <troupe/caf.hpp>

#include "actors/stage.hpp"

namespace troupe::core {
namespace {

static_assert(caf::id_block::troupe::end <= caf::id_block::troupe_core::begin &&
              caf::id_block::troupe_core::end <=
                  TROUPE_FIRST_TYPE_ID + type_ids_reserved);

struct own_config : caf::actor_system_config {
  own_config() {
    core::register_types(*this);
    // Work stealing polls, and would spend a share of a core while idle.
    compat::share_work(*this);
  }
};

struct own_system {
  own_config config;
  caf::actor_system system{config};
};

} // namespace

void register_types(caf::actor_system_config& config) {
  compat::register_types<caf::id_block::troupe_core>(config);
  compat::register_types<caf::id_block::troupe>(config);
}

/// Ended from the bottom up: the I/O thread may post to actors until it stops.
struct runtime::parts {
  parts(services given, std::size_t max_model_calls,
        caf::actor_system* borrowed)
      : owned(borrowed != nullptr ? nullptr : std::make_unique<own_system>()),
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
                 caf::actor_system* borrowed)
    : parts_(std::make_unique<parts>(std::move(outside), max_model_calls,
                                     borrowed)) {}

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
