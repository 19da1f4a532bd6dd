#pragma once

// The types that describe work: agents, steps, flows and workflows. Nothing
// here starts a run.
//
// A field means the same as the key of that name in a workflow file. Its text
// may hold `{{name}}` wherever the key's text may.

#include <fmt/format.h>

#include <troupe/agent.hpp>

namespace troupe {

/// What your function can see of the run that calls it. A context is valid only
/// during that call.
class context {
public:
  /// Returns the value of `{{name}}`, or null if the name is not defined.
  value operator[](std::string_view name) const;

  /// Returns `{{name}}` as a template would insert it, or empty text if the
  /// name is not defined.
  std::string text(std::string_view name) const;

  std::string input() const { return text("input"); }
  std::string previous_output() const { return text("previous_output"); }

  /// A stop is requested on this token once the function's result is no longer
  /// wanted.
  const std::stop_token& stop() const { return stop_; }

private:
  friend core::private_access;
  context(const void* inner, std::stop_token stop)
      : inner_(inner), stop_(std::move(stop)) {}

  const void* inner_;
  std::stop_token stop_;
};

/// Either text, as in a workflow file, or a function of the `context`. A
/// function runs on a thread pool, so it may block. If the function throws,
/// only its step fails.
class expression {
public:
  expression() = default;
  expression(const char* text) : text_(text) {}
  expression(std::string text) : text_(std::move(text)) {}

  template <std::invocable<const context&> Function>
  expression(Function function)
      : function_([function = std::move(function)](const context& seen) {
          return detail::value_from([&] { return function(seen); });
        }) {}

private:
  friend core::private_access;
  std::string text_;
  std::function<expected<value>(const context&)> function_;
};

struct step_options;

/// One step of a flow. An agent, a task or a function converts to a step. The
/// functions below, such as `parallel` and `loop`, make the other kinds.
class step {
public:
  step(agent who);
  step(task asked);

  /// Makes a step that calls a function of the `context`, under the rules of
  /// `expression`. The function's result is the step's output. If the function
  /// returns nothing, the previous output is passed on.
  template <std::invocable<const context&> Function>
  step(Function function) : step(calling(std::move(function))) {}

  /// Returns a copy of this step with `options` added.
  step with(step_options options) const;

private:
  friend core::private_access;
  struct parts;
  explicit step(std::shared_ptr<const parts> made) : parts_(std::move(made)) {}
  static step calling(expression function);

  std::shared_ptr<const parts> parts_;
};

/// The options that any kind of step accepts. Pass them to `step::with`.
struct step_options {
  std::string name{};
  std::string output_variable{};
  std::string output_file{};
  expression condition{};
  std::string guardrail{};
  std::optional<std::size_t> max_retries{};
  std::optional<duration> retry_delay{};
  bool skip_on_failure = false;
  std::optional<duration> timeout{};
  std::vector<step> on_error{};
  std::vector<step> finally{};
  std::vector<std::string> depends_on{}; ///< For a branch of a `parallel`.
};

/// The contents of a compound step: one step, or several that run in order.
class body {
public:
  body() = default;
  body(std::initializer_list<step> listed) : steps_(listed) {}
  body(std::vector<step> listed) : steps_(std::move(listed)) {}

  template <class One>
  requires(!std::is_same_v<One, body> && std::is_convertible_v<One, step>)
      body(One one)
      : steps_{step(std::move(one))} {}

private:
  friend core::private_access;
  std::vector<step> steps_;
};

/// Steps that run in order, and the settings that they share.
struct flow {
  std::string name{};
  std::optional<std::string> input{};
  std::vector<step> steps{};
  place run_on{};
  value variables{};
  troupe::llm llm{};
  /// Any step may refer to these tools by name. A `task` with no agent gets
  /// them all.
  std::vector<tool> tools{};
  std::vector<mcp_server> mcp{};
  bool hierarchical = false;
  troupe::llm manager_llm{};
  bool planning = false;
  troupe::llm planning_llm{};
  bool reasoning = false;
  place tools_run_on{}; ///< Where the tools of hosted loops run.

  std::string where_does_it_run() const;
};

/// Agents and the tasks that they do. If `tasks` is empty, each agent gets one
/// step, whose action is the agent's instructions.
struct team {
  std::string name{};
  std::optional<std::string> input{};
  std::vector<agent> agents{};
  std::vector<step> tasks{};
  place run_on{};
  value variables{};
  troupe::llm llm{};
  std::vector<tool> tools{};
  std::vector<mcp_server> mcp{};
  place tools_run_on{}; ///< Where the tools of hosted loops run.

  std::string where_does_it_run() const;
};

/// Which private branches are merged into the shared workspace.
enum class merge_mode : std::uint8_t { all, none, best };

struct parallel_options {
  value max_workers{}; ///< A number, or a template.
  bool finish_on_failure = false;
  bool private_workspaces = false;  ///< Means `workspace: private` in a file.
  bool continue_on_failure = false; ///< Means `on_failure: continue` in a file.
  value max_failures{}; ///< A count, or a percentage such as `"5%"`.
  std::string results{};
  merge_mode merge = merge_mode::all;
  std::string score{};
  /// Gives each branch a sandbox with these settings over the flow's. Leave
  /// their `name` and `own` empty.
  std::optional<provider> sandbox{};
};

struct repeat_options {
  /// Ends the repetition. Give a phrase to look for, or a function, which sees
  /// the round's output as its previous output.
  expression until{};
  std::string until_run{};
  std::optional<std::size_t> max_iterations{};
};

/// The options of `loop`. Set exactly one source of items: `over`, `lines`,
/// `glob`, `from_file`, `from_csv` or `from_jsonl`.
struct loop_options {
  value over{}; ///< A list, or the name of a variable.
  std::string lines{};
  std::string glob{};
  std::string from_file{};
  std::string from_csv{};
  std::string var_name{};
  bool parallel = false;
  value max_workers{}; ///< A number, or a template.
  bool finish_on_failure = false;
  expression until{};
  std::optional<std::size_t> max_iterations{};
  bool private_workspaces = false; ///< Means `workspace: private` in a file.
  std::string from_jsonl{};
  std::string encoding{};
  std::string delimiter{};
  value header{};
  bool continue_on_failure = false; ///< Means `on_failure: continue` in a file.
  value max_failures{}; ///< A count, or a percentage such as `"5%"`.
  std::string results{};
  std::optional<std::size_t> batch{};
  merge_mode merge = merge_mode::all;
  std::string score{};
  std::optional<provider> sandbox{}; ///< As in `parallel_options`.
};

struct command_options {
  std::string cwd{};
  std::map<std::string, std::string> env{};
  std::map<std::string, std::string> secrets{};
};

struct include_options {
  std::optional<std::string> input{};
  value variables{};
};

struct approve_options {
  bool automatic = false; ///< Means `auto_approve` in a file.
};

/// The choices of `route`: each label with its steps. The label `default` is
/// taken if no other label matches.
using routes = std::vector<std::pair<std::string, body>>;

namespace detail {
step route_by(expression label, routes choices);
} // namespace detail

/// Runs steps in order.
step sequence(body steps);

/// Runs branches at the same time.
step parallel(std::vector<step> branches, parallel_options options = {});

/// Chooses a route by the previous output.
step route(routes choices);
/// Chooses a route by the result of the function `label`.
template <std::invocable<const context&> Function>
step route(Function label, routes choices) {
  return detail::route_by(std::move(label), std::move(choices));
}

/// Runs steps again and again, until `options` says to stop.
step repeat(body steps, repeat_options options = {});

/// Runs `then` if the condition holds, and `otherwise` if it does not.
step when(expression condition, body then, body otherwise = {});

/// Runs steps once for each item.
step loop(body steps, loop_options options);
/// Makes a `run` step, which runs a command in the sandbox and asks no model.
step run(std::string command, std::string input = {});
step run(std::string command, std::string input, command_options options);
/// Makes a `tool` step, which calls a tool and asks no model.
step call(tool_ref used, value arguments = {});

/// Runs another workflow as one step.
step include(std::string file, include_options options = {});
step include(flow inner, include_options options = {});

/// Waits for approval. See `run_options::approve`.
step approve(std::string description, approve_options options = {});

/// What `workflow::load` changes in the file that it reads.
struct load_options {
  /// Acts like `--run-on`. If it has settings, they replace the file's
  /// `sandbox`.
  place run_on{};
  troupe::llm llm{};         ///< Replaces the model of every agent.
  std::vector<tool> tools{}; ///< The file may refer to these tools by name.
  bool skip_unsupported = false;
};

/// A flow, team, agent or file that has been checked once and can be run any
/// number of times. Its paths are relative to the directory that was current
/// when the workflow was made.
class workflow {
public:
  workflow(const flow& described);
  workflow(const team& described);

  /// Makes a workflow of one step, whose action is the run's input.
  workflow(const agent& described);

  /// Reads a workflow file and every file that it includes.
  static expected<workflow> load(const std::filesystem::path& file,
                                 const load_options& options = {});

  /// Fails if the workflow has errors, and lists one error on each line.
  /// Running an invalid workflow starts nothing.
  expected<void> validate() const;

  std::vector<std::string> warnings() const;

  /// Returns the text that `troupe where` prints, or the workflow's errors if
  /// it has any.
  std::string where_does_it_run() const;

private:
  friend core::private_access;
  struct parts;
  explicit workflow(std::shared_ptr<const parts> made)
      : parts_(std::move(made)) {}

  std::shared_ptr<const parts> parts_;
};

namespace detail {

struct whereabouts_formatter : fmt::formatter<std::string> {
  template <class Described, class Context>
  auto format(const Described& described, Context& into) const {
    return fmt::formatter<std::string>::format(described.where_does_it_run(),
                                               into);
  }
};

} // namespace detail

} // namespace troupe

template <>
struct fmt::formatter<troupe::agent> : troupe::detail::whereabouts_formatter {};

template <>
struct fmt::formatter<troupe::flow> : troupe::detail::whereabouts_formatter {};

template <>
struct fmt::formatter<troupe::team> : troupe::detail::whereabouts_formatter {};

template <>
struct fmt::formatter<troupe::workflow>
    : troupe::detail::whereabouts_formatter {};
