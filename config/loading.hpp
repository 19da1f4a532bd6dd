#pragma once

// The state and the functions that the loader's source files share.

#include "config/keys.hpp"
#include "config/load.hpp"

namespace troupe::core::config {

/// The state of one call of `load_flow`, across every file that the flow
/// includes.
struct loading {
  const load_options& options;
  reporter report{options.skip_unsupported};
  std::shared_ptr<frozen_files> files =
      options.files ? options.files : std::make_shared<frozen_files>();
  std::vector<std::filesystem::path> open_files{}; ///< The outermost is first.
  std::size_t files_read = 0;
  std::size_t steps_read = 0;
  bool image_was_used = false;
};

/// The state of one file while its steps are read.
struct file_scope {
  loading& load;
  reporter& report = load.report;
  std::filesystem::path folder{};
  bool is_team = false;
  bool stepwise = false;
  /// Whether this file, or a file that includes it, names a `run_on`.
  bool has_sandbox = false;
  /// What the workflow asks for, on which a step's own `sandbox` builds.
  placement_request placement{};
  reference loops_run_on{}; ///< The service that hosts every loop, if any.
  /// Whether the tools of a hosted agent run in the shared sandbox.
  bool hosted_tools_use_sandbox = false;
  bound_tools tools{}; ///< Inherited tools come before the file's own.
  std::size_t tools_inherited = 0;
  model_choice default_llm{};
  location default_llm_where{};
  std::vector<std::shared_ptr<const agent>> agents{};
  std::map<std::string, std::size_t, std::less<>> agent_index{};
  std::shared_ptr<const agent> assistant{}; ///< See `default_agent`.

  text_template parse(std::string_view written) const {
    return text_template{written, is_team};
  }

  key_source source(fields& keys) const {
    return {.keys = keys, .is_team = is_team};
  }
};

// load.cpp

/// Returns null if the file cannot be parsed. `parent` is null for the
/// outermost file.
std::shared_ptr<const flow> read_flow(loading& load,
                                      const std::filesystem::path& file,
                                      const location& named_at,
                                      const file_scope* parent);

// models.cpp

/// Reads an `llm`, which is a name or a mapping, on top of `base`.
model_choice read_model(const node& written, model_choice base,
                        reporter& report);

/// Applies `--model`, checks the prefix, and reads a script's file.
model_choice settle_model(file_scope& file, model_choice choice,
                          const location& where);

// bound_tools.cpp

bound_tools read_bound_tools(fields& top, reporter& report);
std::vector<reference> read_tools(file_scope& file, fields& owner,
                                  const key& wanted);

/// Returns the built-in tools that a name or an alias stands for, if any.
std::vector<std::string> tools_called(const std::string& name,
                                      const catalogue& names);

// sandbox.cpp

/// Reads the provider's name under the first of `keys` that has a value.
reference read_provider(fields& owner, key_list keys, const catalogue& names);

void read_sandbox(const node* written, placement_request& into,
                  const catalogue& names, reporter& report);

/// Combines the defaults, the `sandbox` mapping and the command line, in rising
/// order of precedence, and validates the result.
placement_request settle_placement(loading& load, reference provider,
                                   const node* sandbox, bool is_shared = false);

/// Reads the `sandbox` of a `parallel` or a `loop`, over the workflow's.
placement_request settle_item_placement(file_scope& file, const node& sandbox);

/// Returns a provider's main name, in lower case.
std::string provider_named(std::string_view written, const catalogue& names);

/// Reads a list that narrows the tools. An unknown name is an error, and is
/// never dropped.
std::optional<std::vector<reference>>
read_allowed_tools(fields& owner, const key& wanted, const catalogue& names);

// hosted_loop.cpp

/// Where the top level of a file says that loops and tools run.
struct run_on_keys {
  reference loops;
  reference tools;
  bool is_for_tools_alone = false; ///< `tools` did not come from `run_on`.

  /// Applies `--run-on`.
  void replace_by(std::string name, const catalogue& names);
};

run_on_keys read_run_on(fields& top, const catalogue& names);

/// Returns the placement of a flow whose loops are hosted and that has no
/// `tools_run_on`.
placement_request placement_without_sandbox(loading& load, reference loops,
                                            const node* sandbox);

/// Reads an agent's `run_on`, which defaults to the file's.
reference read_loop_host(file_scope& file, fields& keys);

/// Gives a hosted agent its tools and its model, after its other keys are read.
void settle_hosted(const file_scope& file, agent& who);

// agents.cpp

/// An agent, and the tasks written under it.
struct declared_agent {
  std::shared_ptr<const core::agent> agent;
  const node::entry* tasks = nullptr;
  location where;
};

std::vector<declared_agent> read_agents(file_scope& file, const node& written);

/// Returns the agent of a step that names no agent.
const std::shared_ptr<const agent>& default_agent(file_scope& file);

// steps.cpp

/// The name and the agent that a team's task gets from its place in the file.
struct task_defaults {
  std::string name;
  std::shared_ptr<const core::agent> agent;
  bool is_branch = false; ///< The step is listed under `parallel`.
};

/// Returns nothing if the step was dropped or has an error.
std::optional<step> read_step(file_scope& file, const node& written,
                              const task_defaults& task = {});

/// Reads a list of steps, or a lone step.
std::vector<step_ptr> read_steps(file_scope& file, const node* written);
/// Reads the steps of `on_error` or `finally`. Returns null if there are none.
step_ptr read_handler(file_scope& file, fields& keys, const key& wanted);

step_ptr sequence_of(std::vector<step_ptr> all);

/// Reads an `agent`, `run`, `tool` or `include` step, with its retries and its
/// guardrail.
std::optional<step> read_leaf(file_scope& file, fields& keys,
                              const task_defaults& task);

// ask.cpp

/// Reports an unknown id, and then returns a placeholder.
std::shared_ptr<const agent> find_agent(file_scope& file, const node& id);

step ask_step(file_scope& file, const std::shared_ptr<const agent>& who,
              std::optional<text_template> action);

step read_ask(file_scope& file, fields& keys, const task_defaults& task);

// compound_steps.cpp

void read_sequence(file_scope& file, fields& keys, step& into);
void read_route(file_scope& file, fields& keys, step& into);
void read_when(file_scope& file, fields& keys, step& into);
void read_approve(file_scope& file, fields& keys, step& into);
std::optional<condition> read_condition(file_scope& file, fields& keys,
                                        const key& wanted);

// fan_outs.cpp

void read_parallel(file_scope& file, fields& keys, step& into);
steps::fan_out read_fan_out(file_scope& file, fields& keys, step& whole);

/// Reports a results file in a loop's body that has one name for every item.
void refuse_shared_results(file_scope& file, const step& body);

// item_source.cpp

/// `whole` is the loop as it was written, whose templates name the item's
/// fields.
void read_item_source(file_scope& file, const node& whole, fields& keys,
                      const location& where, step& into, item_source& loop);

// loops.cpp

void read_loop(file_scope& file, const node& whole, fields& keys,
               const task_defaults& task, step& into);
void read_repeat(file_scope& file, fields& keys, const task_defaults& task,
                 step& into);

// includes.cpp

std::optional<step> read_include(file_scope& file, const node& written);

// teams.cpp

std::vector<step_ptr> read_team(file_scope& file, fields& top,
                                const std::vector<declared_agent>& declared);

} // namespace troupe::core::config
