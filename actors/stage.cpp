#include "actors/stage.hpp"

#include "actors/gate.hpp"
#include "actors/supervisor.hpp"

namespace troupe::core {

tl::expected<supervisor_handle, diagnostics>
stage::start(std::shared_ptr<const flow> whole, run_options options,
             std::function<void(run_result)> answer) {
  auto planned = plan_run(std::move(whole), std::move(options), outside_);
  if (!planned)
    return tl::unexpected{std::move(planned.error())};
  auto& plan = **planned;
  for (auto& [who, bound] : plan.agents) {
    if (!bound.thinker)
      continue;
    auto& gate = gates_[bound.thinker->endpoint()];
    if (!gate)
      gate = spawn_gate(system_, *outside_.machine, max_model_calls_);
    bound.gate = gate;
  }
  // Wide enough to keep every gate and sandbox full, so that the bound on
  // memory does not show in the order or the speed of the work.
  auto in_flight = max_model_calls_ * gates_.size();
  for (const auto& place : plan.sites)
    in_flight += place.spec.settings.concurrency;
  plan.widest_fan_out = std::max<std::size_t>(4096, 2 * in_flight);

  auto supervisor = spawn_supervisor(system_, *planned, std::move(answer));
  std::erase_if(runs_, [](const auto& run) { return run.first.expired(); });
  runs_.emplace_back(*planned, supervisor);
  return supervisor;
}

void stage::close() {
  for (const auto& run : std::exchange(runs_, {}))
    compat::post(run.second, cancel_run{});
  for (const auto& gate : std::exchange(gates_, {}))
    caf::anon_send_exit(gate.second, caf::exit_reason::user_shutdown);
}

} // namespace troupe::core
