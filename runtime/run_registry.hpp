#pragma once

#include <map>

#include "actors/base/run_plan.hpp"

namespace troupe::core {

/// The runs of one engine, and the model gates that they share. Any thread but
/// an actor's may call the registry, one thread at a time.
class run_registry {
public:
  run_registry(caf::actor_system& system, std::size_t max_model_calls)
      : system_(system), max_model_calls_(max_model_calls) {}

  supervisor_handle start(std::shared_ptr<run_plan> plan,
                          std::function<void(run_result)> answer);

  /// Cancels every run. Each model gate ends with the last run that uses it.
  void close();

private:
  caf::actor_system& system_;
  std::size_t max_model_calls_;
  std::map<std::string, std::shared_ptr<const gate_slot>>
      gates_; ///< By endpoint.
  /// A plan expires when its run has ended.
  std::vector<std::pair<std::weak_ptr<const run_plan>, supervisor_handle>>
      runs_;
};

} // namespace troupe::core
