#pragma once

#include <atomic>

#include "actors/run_options.hpp"
#include "flows/sites.hpp"
#include "messages/protocols/all.hpp"

namespace troupe {

struct agent_plan {
  std::shared_ptr<model> thinker;
  gate_handle gate;
  std::shared_ptr<pace> paced_by;
};

struct site_plan {
  std::shared_ptr<sandbox_provider> provider;
  sandbox_spec spec;
  sandbox_handle sandbox;

  /// What a model is told that its folder is. Build trees store absolute paths,
  /// so a folder of the user's goes by its real one.
  std::string workspace(const site& place) const {
    return place.is_in_place()             ? spec.settings.project.string()
           : spec.settings.workdir.empty() ? "/workspace"
                                           : spec.settings.workdir;
  }
};

/// All that a run's actors share. The runtime and then the supervisor fill it
/// in before the first step starts; after that only the counters change.
struct run_plan {
  std::string id;
  std::shared_ptr<const flow> whole;
  run_options options;
  host* machine = nullptr;
  site_map map;
  std::vector<site_plan> sites; ///< In the order of `map.sites`.
  std::unordered_map<const agent*, agent_plan> agents;
  supervisor_handle supervisor;
  /// The branches that one fan-out keeps alive at once, unless it says.
  std::size_t widest_fan_out = 0;

  mutable std::atomic<std::uint64_t> input_tokens = 0;
  mutable std::atomic<std::uint64_t> output_tokens = 0;
  mutable std::atomic<std::uint64_t> model_calls = 0;
};

/// Resolves every model, provider and `${NAME}`, and starts nothing.
tl::expected<std::shared_ptr<run_plan>, diagnostics>
plan_run(std::shared_ptr<const flow> whole, run_options options,
         const services& outside);

} // namespace troupe
