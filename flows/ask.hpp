#pragma once

#include "flows/agent.hpp"
#include "messages/schema/json_schema.hpp"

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
  /// The compiled `output_schema`. It is null if the schema cannot be checked.
  std::shared_ptr<const json_schema> output_checker;
  /// A reply that is no proper answer only draws a warning.
  bool is_lenient = false;
  bool is_judge = false;       ///< The answer is a yes or a no.
  std::optional<bool> history; ///< Overrides the agent's `remembers`.
  std::vector<text_template> images;
  /// A planner's list of steps, which follows the prompt. A name that has no
  /// value yet stays as written, and draws no warning.
  text_template outline;
  /// The agents of the file. It is null unless the agent delegates.
  std::shared_ptr<const std::vector<std::shared_ptr<const core::agent>>> team;

  bool remembers() const { return history.value_or(agent->remembers); }
};

} // namespace troupe::core::steps
