#pragma once

// The resolved form of a run, which all of its actors read.

#include <atomic>
#include <set>

#include "actors/base/gate_slot.hpp"
#include "actors/base/run_options.hpp"
#include "actors/base/usage_meter.hpp"
#include "flows/placement_map.hpp"
#include "messages/interfaces/sandbox_provider.hpp"
#include "messages/interfaces/services.hpp"
#include "messages/protocols/all.hpp"

namespace troupe::core {

/// Returns a token that sends the actor an exit message when the token's last
/// copy goes. A step that is slow to hear of a stop may still call a sandbox,
/// and should get the sandbox's own answer.
template <class Handle>
std::shared_ptr<void> exit_when_unused(Handle actor) {
  return {nullptr, [actor](void*) {
            caf::anon_send_exit(actor, caf::exit_reason::user_shutdown);
          }};
}

struct agent_plan {
  std::shared_ptr<core::model> model; ///< Null in a replay.
  std::string model_name;
  usage_meter* meter = nullptr;
  std::shared_ptr<const gate_slot> gate;
  std::shared_ptr<rpm_limiter> rpm_limit;
};

struct placement_plan {
  std::shared_ptr<sandbox_provider> provider;
  sandbox_spec spec;
  sandbox_handle sandbox;
  /// The application owns a lent sandbox, so the run neither spawns nor closes
  /// it.
  bool is_lent = false;
  std::shared_ptr<void> loan; ///< Keeps a lent sandbox from expiring.
  std::shared_ptr<sandbox_provider> provider_of_branches;
  /// The texts of the settings that have `{{name}}` holes, and the variables of
  /// the host that `env` names.
  std::vector<std::string> texts_with_holes;
  std::map<std::string, std::string> host_variables;
};

/// All that a run's actors share. The runtime and then the supervisor fill the
/// plan in before the first step starts. After that, only the counters change.
struct run_plan {
  /// The executor is declared first so that it is released last, because the
  /// engine's destructor waits for everyone who holds it.
  std::shared_ptr<core::executor> executor;
  std::shared_ptr<const core::flow> flow;
  run_options options;

  placement_map map;
  std::vector<placement_plan> placements; ///< Parallel to `map.placements`.
  std::unordered_map<const agent*, agent_plan> agents;
  /// The tool servers, by `bound_tool::server_key`.
  std::unordered_map<const void*, std::shared_ptr<tool_server>> servers;
  std::shared_ptr<hosted_loops>
      hosted_sessions; ///< Null unless a service hosts an agent.
  const core::catalogue* catalogue = nullptr;
  /// The context of the first step, from which `sandbox` is filled in.
  step_context opening;
  /// The sandboxes of branches that a resumed run must begin again, since their
  /// files were lost.
  std::set<std::string> lost_branches;
  std::map<std::string, std::string> secret_values; ///< See `tool_session`.
  supervisor_handle supervisor;
  /// See `services`. Null if the run has no folder.
  std::function<std::shared_ptr<void>(port_finder)> take_commands;
  std::vector<std::shared_ptr<void>>
      sandbox_lifetimes; ///< See `exit_when_unused`.
  /// The most branches that one fan-out keeps alive at once, unless the step
  /// sets `max_workers`.
  std::size_t widest_fan_out = 0;

  std::map<std::string, usage_meter> meters; ///< By the agent's id.
  /// Counts the replies that came from `options.reused`.
  mutable std::atomic<std::uint64_t> replies_reused = 0;
  std::shared_ptr<token_budget> budget = std::make_shared<token_budget>();
};

} // namespace troupe::core
