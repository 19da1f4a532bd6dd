#pragma once

// What the parts of the loader share.

#include "config/keys.hpp"
#include "config/load.hpp"

namespace troupe::core::config {

/// One call of `load_flow`, across every file that it includes.
struct loading {
  const load_options& options;
  reporter report{options.skip_unsupported};
  std::shared_ptr<frozen_files> files =
      options.files ? options.files : std::make_shared<frozen_files>();
  std::vector<std::filesystem::path> open_files{}; ///< Outermost first.
  std::size_t files_read = 0;
  std::size_t steps_read = 0;
  bool image_was_used = false;
};

/// One file, while its steps are read.
struct file_scope {
  loading& load;
  reporter& report = load.report;
  std::filesystem::path folder{};
  bool is_team = false;
  bool stepwise = false;
  /// Whether a `run_on` of this file, or of one that includes it, holds.
  bool has_sandbox = false;
  reference loops_run_on{}; ///< Who hosts every agent's loop, if anyone.
  /// Whether the tools of a hosted agent run in the shared sandbox.
  bool tools_come_back = false;
  bound_tools tools{}; ///< Its own come after those that it inherits.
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

/// `parent` is null for the outermost file. Null if the file cannot be parsed.
std::shared_ptr<const flow> read_flow(loading& load,
                                      const std::filesystem::path& file,
                                      const location& named_at,
                                      const file_scope* parent);

// models.cpp

/// An `llm`, as a name or a mapping, on top of `base`.
model_choice read_model(const node& written, model_choice base,
                        reporter& report);

/// Applies `--model`, checks the prefix, and reads a script's file.
model_choice settle_model(file_scope& file, model_choice choice,
                          const location& where);

// bound_tools.cpp

bound_tools read_bound_tools(fields& top, reporter& report);
std::vector<reference> read_tools(file_scope& file, fields& owner,
                                  const key& wanted);

/// The tools that a name stands for; none if troupe does not know it.
std::vector<std::string> tools_called(const std::string& name,
                                      const catalogue& names);

// sandbox.cpp

/// The name under one of `keys`, trimmed and in lower case.
reference read_provider(fields& owner, key_list keys, const catalogue& names);

void read_sandbox(const node* written, placement_request& into,
                  const catalogue& names, reporter& report);

/// The defaults, then the `sandbox` mapping, then the command line.
placement_request settle_placement(loading& load, reference provider,
                                   const node* sandbox, bool is_shared = false);

/// In lower case, and by its main name.
std::string provider_named(std::string_view written, const catalogue& names);

/// A list that narrows the tools. An unknown name is an error, never dropped.
std::optional<std::vector<reference>>
read_allowed_tools(fields& owner, const key& wanted, const catalogue& names);

// hosted_loop.cpp

/// What the top level of a file says of where things run.
struct run_on_keys {
  reference loops;
  reference tools;
  bool is_for_tools_alone = false; ///< `tools` is not the file's `run_on`.

  /// Applies `--run-on`.
  void replace_by(std::string name, const catalogue& names);
};

run_on_keys read_run_on(fields& top, const catalogue& names);

/// Of a flow whose loops are hosted, and that has no `tools_run_on`.
placement_request no_place_for_tools(loading& load, reference loops,
                                     const node* sandbox);

/// An agent's `run_on`, or else its file's.
reference read_loop_host(file_scope& file, fields& keys);

/// Gives a hosted agent its tools and its model, once all else is read.
void settle_hosted(const file_scope& file, agent& who);

// agents.cpp

/// An agent, and the tasks written under it.
struct cast_member {
  std::shared_ptr<const core::agent> agent;
  const node::entry* tasks = nullptr;
  location where;
};

std::vector<cast_member> read_agents(file_scope& file, const node& written);

/// The agent of an action-only step.
const std::shared_ptr<const agent>& default_agent(file_scope& file);

// steps.cpp

/// What a task takes from where it stands.
struct task_of {
  std::string name;
  std::shared_ptr<const core::agent> agent;
};

/// Nothing if it was dropped or is broken.
std::optional<step> read_step(file_scope& file, const node& written,
                              const task_of& task = {});

/// A list of steps, or one.
std::vector<step_ptr> read_steps(file_scope& file, const node* written);
step_ptr in_order(std::vector<step_ptr> all);

step asking(file_scope& file, const std::shared_ptr<const agent>& who,
            std::optional<text_template> action);

/// An `agent`, `run`, `tool` or `include` step, with its retries and guardrail.
std::optional<step> read_leaf(file_scope& file, fields& keys,
                              const task_of& task);

// compound_steps.cpp

void read_sequence(file_scope& file, fields& keys, step& into);
void read_parallel(file_scope& file, fields& keys, step& into);
void read_route(file_scope& file, fields& keys, step& into);
void read_when(file_scope& file, fields& keys, step& into);
void read_approve(file_scope& file, fields& keys, step& into);
steps::fan_out read_fan_out(file_scope& file, fields& keys, step& whole);
std::optional<condition> read_condition(file_scope& file, fields& keys,
                                        const key& wanted);

// loops.cpp

void read_loop(file_scope& file, const node& whole, fields& keys,
               const task_of& task, step& into);
void read_repeat(file_scope& file, fields& keys, const task_of& task,
                 step& into);

// includes.cpp

std::optional<step> read_include(file_scope& file, const node& written);

// teams.cpp

std::vector<step_ptr> read_team(file_scope& file, fields& top,
                                const std::vector<cast_member>& cast);

} // namespace troupe::core::config
