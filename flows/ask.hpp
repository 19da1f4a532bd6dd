#pragma once

#include "flows/agent.hpp"

namespace troupe::core::steps {

/// A step that asks an agent.
struct ask {
  static constexpr std::string_view key = "agent";
  std::shared_ptr<const core::agent> agent;
  /// The prompt defaults to the previous output, or else to the input.
  std::optional<text_template> action;
  text_template expected_output;
  /// The steps whose outputs are shown in place of the previous one.
  std::optional<std::vector<reference>> context;
  shared_value output_schema;
  std::vector<reference> extra_tools;
  bool stepwise = false;
};

} // namespace troupe::core::steps
