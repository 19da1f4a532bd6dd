#include "actors/runtime.hpp"

#include "actors/stage.hpp"

namespace troupe::core {
namespace {

struct own_config : caf::actor_system_config {
  own_config() {
    compat::register_types<caf::id_block::troupe>(*this);
    // Work stealing polls, and would spend a share of a core while idle.
    compat::share_work(*this);
  }
};

} // namespace

/// Ended from the bottom up: the I/O thread may post to actors until it stops.
struct runtime::parts {
  parts(services given, std::size_t max_model_calls)
      : outside(std::move(given)), runs(system, outside, max_model_calls) {}

  own_config config;
  caf::actor_system system{config};
  services outside;
  stage runs;
};

runtime::runtime(services outside, std::size_t max_model_calls)
    : parts_(std::make_unique<parts>(std::move(outside), max_model_calls)) {}

runtime::~runtime() {
  parts_->runs.close();
  parts_->system.await_all_actors_done();
}

tl::expected<cancellation, diagnostics>
runtime::start(std::shared_ptr<const flow> whole, run_options options,
               std::function<void(run_result)> answer) {
  return parts_->runs
      .start(std::move(whole), std::move(options), std::move(answer))
      .map([](const supervisor_handle& supervisor) -> cancellation {
        return [supervisor] { compat::post(supervisor, cancel_run{}); };
      });
}

} // namespace troupe::core
