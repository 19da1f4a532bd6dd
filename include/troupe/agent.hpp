#pragma once

// An agent, and a step that asks one. A field means the same as the key of that
// name in a workflow file.

#include <troupe/models.hpp>
#include <troupe/sandbox.hpp>
#include <troupe/tools.hpp>

namespace troupe {

/// A model with a persona and tools. Agents that have the same name are one
/// agent with one history, so their other fields must be equal.
struct agent {
  std::string name{};
  std::string role{};
  std::string goal{};
  std::string instructions{};
  troupe::llm llm{};
  std::vector<tool_ref> tools{};
  std::optional<std::vector<std::string>> workspace_tools{};
  troupe::tool_choice tool_choice = troupe::tool_choice::automatic;
  std::optional<std::size_t> max_iter{};
  std::optional<std::size_t> max_rpm{};
  std::optional<duration> max_execution_time{};
  place compute{};
  /// Where `runtime::execute_code` runs code. Setting this gives the model no
  /// tool.
  code_place code_sandbox{};
  /// Where the agent's loop runs: `anthropic`, `docker` or `podman`. Only the
  /// last two may have settings.
  place run_on{};
  std::optional<std::size_t> max_tokens{};
  std::optional<bool> history{};
  std::vector<agent> delegates{};

  std::string where_does_it_run() const;
};

/// What a step does with a reply that is no proper answer.
enum class output_check : std::uint8_t { enforce, warn };

/// A step that asks a model.
struct task {
  std::string name{};
  std::optional<troupe::agent> agent{};
  std::string action{};
  std::string expected_output{};
  std::optional<std::vector<std::string>> context{};
  value output_json{};
  std::vector<tool_ref> tools{};
  troupe::output_check output_check = troupe::output_check::enforce;
  std::optional<bool> history{};
  std::vector<std::string> images{};
};

} // namespace troupe
