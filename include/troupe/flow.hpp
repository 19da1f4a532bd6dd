#pragma once

// Describing work. A field means what its key means in a file, and its text may
// hold `{{name}}` wherever a file's may. Nothing here starts anything.

#include <fmt/format.h>

#include <troupe/models.hpp>
#include <troupe/sandbox.hpp>
#include <troupe/tools.hpp>

namespace troupe {

/// What a function sees of its run. It is valid only during the call.
class context {
public:
  /// What `{{name}}` stands for; null if it is not defined.
  value operator[](std::string_view name) const;

  /// The same as text, as a template would insert it; empty if not defined.
  std::string text(std::string_view name) const;

  std::string input() const { return text("input"); }
  std::string previous_output() const { return text("previous_output"); }

  /// Set once the function's result is no longer wanted.
  const std::stop_token& stop() const { return stop_; }

private:
  friend core::private_access;
  context(const void* inner, std::stop_token stop)
      : inner_(inner), stop_(std::move(stop)) {}

  const void* inner_;
  std::stop_token stop_;
};

/// Text, as in a file, or a function of the `context`. A function runs on a
/// pool, so it may block, and if it throws, only its step fails.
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

/// Agents of one name are one agent, with one history, and may not differ.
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
  /// Serves `runtime::execute_code`, and gives the model no tool.
  code_place code_sandbox{};
  /// Where its loop runs: `anthropic`; or `docker` or `podman`, which may have
  /// settings.
  place run_on{};

  std::string where_does_it_run() const;
};

/// A step that asks a model.
struct task {
  std::string name{};
  std::optional<troupe::agent> agent{};
  std::string action{};
  std::string expected_output{};
  std::optional<std::vector<std::string>> context{};
  value output_json{};
  std::vector<tool_ref> tools{};
};

/// What can be said of a step of any kind.
struct step_options {
  std::string name{};
  std::string output_variable{};
  std::string output_file{};
  expression condition{};
  std::string guardrail{};
  std::optional<std::size_t> max_retries{};
  std::optional<duration> retry_delay{};
  bool skip_on_failure = false;
};

class step {
public:
  step(agent who);
  step(task asked);

  /// A function of the `context`, as in an `expression`. What it gives is the
  /// step's output; if nothing, the previous output passes on.
  template <std::invocable<const context&> Function>
  step(Function function) : step(calling(std::move(function))) {}

  /// A copy with these options too.
  step with(step_options options) const;

private:
  friend core::private_access;
  struct parts;
  explicit step(std::shared_ptr<const parts> made) : parts_(std::move(made)) {}
  static step calling(expression function);

  std::shared_ptr<const parts> parts_;
};

/// One step, or several in order.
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

struct flow {
  std::string name{};
  std::optional<std::string> input{};
  std::vector<step> steps{};
  place run_on{};
  value variables{};
  troupe::llm llm{};
  /// Bound for any step to name. A `task` with no agent gets them all.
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

/// With no `tasks`, each agent gets one step, whose action is its instructions.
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

struct parallel_options {
  value max_workers{}; ///< A number, or a template.
  bool finish_on_failure = false;
  bool private_workspaces = false; ///< `workspace: private`
};

struct repeat_options {
  /// A phrase, or a function whose previous output is the round's.
  expression until{};
  std::string until_run{};
  std::optional<std::size_t> max_iterations{};
};

/// It has one of the first five.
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
  bool private_workspaces = false; ///< `workspace: private`
};

struct include_options {
  std::optional<std::string> input{};
  value variables{};
};

struct approve_options {
  bool automatic = false; ///< `auto_approve`
};

/// Labels and their steps. The label `default` is taken if no other is.
using routes = std::vector<std::pair<std::string, body>>;

namespace detail {
step route_by(expression label, routes choices);
} // namespace detail

step sequence(body steps);
step parallel(std::vector<step> branches, parallel_options options = {});
step route(routes choices);
/// Chooses by what a function gives, in place of the previous output.
template <std::invocable<const context&> Function>
step route(Function label, routes choices) {
  return detail::route_by(std::move(label), std::move(choices));
}
step repeat(body steps, repeat_options options = {});
step when(expression condition, body then, body otherwise = {});
step loop(body steps, loop_options options);
/// A `run` step: a command in the sandbox, with no model.
step run(std::string command, std::string input = {});
/// A `tool` step.
step call(tool_ref used, value arguments = {});
step include(std::string file, include_options options = {});
step include(flow inner, include_options options = {});
step approve(std::string description, approve_options options = {});

struct load_options {
  place run_on{};    ///< As `--run-on`. Settings replace the file's `sandbox`.
  troupe::llm llm{}; ///< The model of every agent.
  std::vector<tool> tools{}; ///< Bound for the file to name.
  bool skip_unsupported = false;
};

/// A flow, a team, an agent or a file, checked once and ready for any number of
/// runs. Paths are relative to the directory that is current when it is made.
class workflow {
public:
  workflow(const flow& described);
  workflow(const team& described);

  /// One step, whose action is the run's input.
  workflow(const agent& described);

  /// Reads a file and all that it includes.
  static expected<workflow> load(const std::filesystem::path& file,
                                 const load_options& options = {});

  /// Fails with every error, one a line. Such a workflow starts nothing.
  expected<void> validate() const;

  std::vector<std::string> warnings() const;

  /// What `troupe where` prints; or the errors, if it has any.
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
