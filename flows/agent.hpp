#pragma once

// An agent's definition, and the placement that an agent or a flow asks for.

#include "flows/text_template.hpp"
#include "messages/interfaces/hosted_loops.hpp"
#include "messages/interfaces/plain_sandbox.hpp"
#include "messages/values/diagnostic.hpp"

namespace troupe::core {

/// A name, and where it was written.
struct reference {
  std::string name;
  location where;
};

/// The `compute` of an agent that gets no workspace tools.
inline constexpr std::string_view no_provider = "none";

/// The parts of a placement that only the C++ API can give.
struct own_placement {
  plain_sandbox_maker make;   ///< The application's own provider.
  std::shared_ptr<void> lent; ///< A sandbox that the application owns.
};

inline constexpr std::string_view no_local_dev_when_lent =
    "a sandbox that the application owns cannot have 'mode: local_dev'";

/// A key of `sandbox` that is set, and that a provider must declare to honour.
struct opt_in_key {
  std::string path; ///< Such as `image`, or `packages.apt`.
  /// The hint for a provider that lacks the key. `{0}` and `{1}` stand for the
  /// first two providers that honour it.
  std::string_view hint;
};

/// Where tools are asked to run.
struct placement_request {
  reference provider; ///< The name is in lower case, and may be empty.
  sandbox_settings settings;
  /// Where each setting was written, by its key.
  std::map<std::string, location> written;
  /// The loader fills this in from the table of keys, for the validator.
  std::vector<opt_in_key> opt_in_keys;
  own_placement own;
  /// The flow's loops are hosted and the flow names no place for tools, so no
  /// tool runs on this machine, not even in the launch directory.
  bool is_left_to_service = false;
};

/// An agent's definition. A run never changes it: each step makes its own
/// invocation.
struct agent {
  std::string id;
  std::string name;
  text_template role = text_template::literal("Assistant");
  text_template goal;
  text_template instructions;
  model_choice llm;
  location llm_where;
  /// The tools that the agent may use in the launch directory. In a sandbox the
  /// agent has every workspace tool.
  std::vector<reference> tools;
  /// Narrows the workspace tools that the agent would otherwise have.
  std::optional<std::vector<reference>> workspace_tools;
  tool_choice choice = tool_choice::automatic;
  std::size_t max_iter = 20;
  std::optional<std::size_t> max_rpm;
  std::optional<std::chrono::milliseconds> max_execution_time;
  placement_request compute;
  bool remembers = true;
  reference run_on; ///< The service that hosts the loop, if any.
  /// The agent's loop runs in `compute`, beside its tools. `run_on` is then
  /// empty.
  bool thinks_in_its_sandbox = false;
  /// The agent has the loop service's tools, in place of the workspace tools.
  bool has_service_tools = false;
  named_settings named;             ///< The keys that have no member above.
  bool wants_history = false;       ///< The author wrote `history: true`.
  std::vector<reference> delegates; ///< The ids of other agents of its file.
  bool delegates_to_all = false;
};

} // namespace troupe::core
