#pragma once

#include "flows/bound_tools.hpp"
#include "flows/step.hpp"

namespace troupe::core {

/// A whole workflow. A team is a flow too, once its tasks have become steps.
struct flow {
  std::string name;
  std::optional<text_template> input;
  std::optional<text_template> topic;
  /// The variables are in written order. Every text inside a value is a
  /// template.
  std::vector<std::pair<std::string, shared_value>> variables;
  placement_request run_on;
  /// The bound tools that the steps may name, inherited tools included.
  bound_tools tools;
  step_ptr body;
  location where;
  bool hosts_loops = false; ///< `run_on` names the loop service.
};

/// Returns the context of a flow's first step. `outer` and `input` are data,
/// and beat the flow's own variables and input. `defined` receives every
/// variable that the flow adds.
step_context open_flow(const flow& opened, const variables& outer,
                       const shared_value& input, const warner& warn,
                       bindings& defined, builtin_source* builtins = nullptr);

} // namespace troupe::core
