#include "runtime/run_registry.hpp"

#include "actors/model_gate/model_gate_actor.hpp"
#include "actors/supervisor_actor.hpp"

namespace troupe::core {

supervisor_handle run_registry::start(std::shared_ptr<run_plan> planned,
                                      std::function<void(run_result)> answer) {
  auto& plan = *planned;
  for (auto& [agent, bound] : plan.agents) {
    if (!bound.model)
      continue;
    auto& gate = gates_[bound.model->endpoint()];
    if (!gate)
      gate = start_model_gate(system_, plan.executor, max_model_calls_);
    bound.gate = gate;
  }
  // A fan-out is wide enough to keep every gate and sandbox full, so that its
  // bound on memory does not show in the order or the speed of the work.
  auto in_flight = max_model_calls_ * gates_.size();
  for (const auto& placed : plan.placements)
    in_flight += placed.spec.settings.concurrency;
  plan.widest_fan_out = std::max<std::size_t>(4096, 2 * in_flight);

  auto supervisor = spawn_supervisor(system_, planned, std::move(answer));
  // Ended runs are swept out only when the vector would grow, so that starting
  // a run stays cheap.
  if (runs_.size() == runs_.capacity())
    std::erase_if(runs_, [](const auto& run) { return run.first.expired(); });
  runs_.emplace_back(std::move(planned), supervisor);
  return supervisor;
}

void run_registry::close() {
  for (const auto& run : std::exchange(runs_, {}))
    compat::post(run.second, cancel_run{});
  gates_.clear();
}

} // namespace troupe::core
