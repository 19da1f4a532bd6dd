#pragma once

// Decides, before a run starts, where each step's tools run and which tools the
// step gets.

#include <algorithm>
#include <unordered_map>

#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"
#include "messages/values/content_digest.hpp"

namespace troupe::core {

/// One place where tools run: a sandbox, or the launch directory.
struct placement {
  placement(const placement_request& request, const catalogue& catalogue,
            std::string unique_name = {})
      : asked(&request),
        traits(is_launch_directory()
                   ? find_provider(catalogue, ability::works_in_place)
                   : find_provider(catalogue, request.provider.name)),
        name(std::move(unique_name)) {}

  const placement_request* asked;
  const provider_traits* traits; ///< Null if the provider's name is unknown.
  std::string name; ///< `shared`, or its owner's. Unique, and a safe file name.
  bool is_forked = false; ///< A step with private workspaces copies it.
  /// It stands for the sandboxes of a step's items, and has none of its own.
  bool is_per_item = false;

  bool is_launch_directory() const { return asked->provider.name.empty(); }

  const std::string& provider() const {
    return traits != nullptr ? traits->name : asked->provider.name;
  }

  bool has(ability wanted) const {
    return traits != nullptr && traits->has(wanted);
  }

  bool is_in_place() const { return has(ability::works_in_place); }

  const std::string& provider_of_branches() const {
    return traits == nullptr || traits->provider_of_branches.empty()
               ? provider()
               : traits->provider_of_branches;
  }

  bool needs_approval() const {
    return asked->settings.needs_approval.value_or(is_in_place());
  }

  /// False if the flow has not said where its tools run.
  bool is_chosen() const {
    return !is_launch_directory() || asked->is_left_to_service;
  }

  /// Without a sandbox the default is `local_dev`, since there is no isolation
  /// for a host tool to break.
  tool_mode mode() const {
    return asked->settings.mode.value_or(is_chosen() ? tool_mode::sandbox
                                                     : tool_mode::local_dev);
  }

  bool can_serve(const tool& wanted) const {
    return !wanted.spec().needs_project ||
           (!is_in_place() && !asked->settings.project.empty());
  }

  /// Whether a model is offered the tool. `sandbox.tools` does not limit the
  /// file's own `tool` steps.
  bool offers(const tool& wanted) const {
    const auto& allowed = asked->settings.tools;
    return can_serve(wanted) &&
           (!allowed || std::ranges::count(*allowed, wanted.spec().name) > 0);
  }
};

/// What one step may do, and where.
struct step_access {
  std::size_t placement_index = 0;
  std::vector<const tool*> tools;
  /// The step's tools that are served outside the sandbox.
  std::vector<const bound_tool*> served;
  /// Whether the names of the workspace tools are denied to a server's tools,
  /// even those that this step does not get.
  bool reserves_names = false;
  /// The author chose the workspace tools, so none is held back until needed.
  bool is_listed = false;
};

/// The agents that one agent may hand tasks to, from one placement.
struct delegates {
  tool_spec tool;
  std::vector<const step*> steps; ///< Each asks one of the agents.
};

/// Where every step's tools run. The map points into the flow and the catalogue
/// that it was made from.
struct placement_map {
  std::vector<placement> placements; ///< The flow's own is first.
  /// Every step, in written order, those of included files too. The steps of
  /// delegates come last.
  std::vector<const step*> steps;
  /// Holds only the steps that use a placement or a served tool.
  std::unordered_map<const step*, step_access> access;
  /// The names that match no tool, and the tools that `mode` withholds.
  diagnostics problems;
  /// Holds only the steps whose agent delegates.
  std::unordered_map<const step*, std::shared_ptr<const delegates>> delegations;
  std::vector<step_ptr> delegate_steps;
  /// For each step with private branches, the placement of those branches.
  std::unordered_map<const step*, std::size_t> branch_placements;
  /// How many times a run may start a step that keeps its branches apart, as
  /// patches and artifacts. Any count above 1 only means several.
  std::size_t steps_with_patches = 0;
  /// The digests of each agent's model settings and of each tool's spec, by
  /// their addresses, so that no request has to work them out again.
  std::unordered_map<const void*, content_digest> digests;
  /// The secrets of the bound commands that some step can run.
  std::vector<const command_secrets*> tool_secrets;
};

placement_map map_placements(const flow& flow, const catalogue& catalogue);

} // namespace troupe::core
