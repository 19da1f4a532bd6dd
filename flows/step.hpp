#pragma once

#include "flows/ask.hpp"
#include "flows/command_secrets.hpp"
#include "flows/condition.hpp"
#include "flows/item_source.hpp"
#include "flows/shell_template.hpp"

namespace troupe::core {

struct flow;
struct step;
struct step_factory;
using step_ptr = std::shared_ptr<const step>;

/// The kinds of step. Each is run by one kind of actor.
namespace steps {

struct run {
  static constexpr std::string_view key = "run";
  shell_template command;
  text_template input;
  /// A failing command gives a skipped step with the command's output, which
  /// `until_run` passes to the next round.
  bool probes = false;
  text_template cwd;
  std::vector<std::pair<std::string, text_template>> env;
  command_secrets secrets;
};

struct use_tool {
  static constexpr std::string_view key = "tool";
  reference tool;
  shared_value arguments; ///< Every text inside is a template.
  /// The `command` argument, if there is one, made safe for a shell.
  std::optional<shell_template> command;
};

struct function {
  static constexpr std::string_view key = "function";
  native call;
};

/// A step whose actor is supplied by the program that builds the flow. No
/// workflow file can ask for one.
struct custom {
  std::string_view key; ///< The step's kind in events. It must be a literal.
  /// The workspace tools that the actor calls, whatever a model is limited to.
  /// Without a list, the actor gets the tools that a model would be offered.
  std::optional<std::vector<std::string>> tools;
  std::shared_ptr<const step_factory> factory;
};

struct sequence {
  static constexpr std::string_view key = "sequence";
  std::vector<step_ptr> steps;
};

/// What a fan-out does when a branch fails.
enum class on_failure : std::uint8_t {
  stop,   ///< It cancels the others, and fails.
  go_on,  ///< It lets the others end, and succeeds. This is `continue`.
  finish, ///< It lets the others end, and fails.
};

/// How many branches may fail before their fan-out is stopped.
struct failure_limit {
  double amount = 0;
  bool is_percentage = false;
};

/// Which private branches' changes reach the shared workspace.
enum class merge_mode : std::uint8_t { all, none, best };

/// How the branches of a `parallel`, or the items of a `loop`, run together.
struct fan_out {
  text_template max_workers;
  steps::on_failure on_failure = on_failure::stop;
  bool is_private = false; ///< Each branch has a workspace of its own.
  std::optional<failure_limit> max_failures;
  text_template results; ///< The file that gets a record for each branch.
  merge_mode merge = merge_mode::all;
  text_template score; ///< If empty, a branch's output is its score.
  /// Set if each branch has a sandbox of these settings. It is then private,
  /// and is not merged.
  std::shared_ptr<const placement_request> sandbox;
};

struct parallel {
  static constexpr std::string_view key = "parallel";
  std::vector<step_ptr> branches;
  fan_out together;
  /// For each branch, the branches that it depends on. The whole list is empty
  /// if none depends on any.
  std::vector<std::vector<std::size_t>> dependencies;
};

struct loop : item_source {
  static constexpr std::string_view key = "loop";
  bool is_parallel = false;
  fan_out together;
  std::optional<text_template> until;
  std::optional<condition> until_test; ///< A function, in place of a phrase.
  std::optional<std::size_t> max_iterations;
  std::optional<std::size_t> batch;
  step_ptr body;
};

struct route {
  static constexpr std::string_view key = "route";
  std::vector<std::pair<std::string, step_ptr>> routes;
  step_ptr otherwise;
  native chooser; ///< Gives the label, in place of the previous output.
};

struct repeat {
  static constexpr std::string_view key = "repeat";
  step_ptr body;
  std::optional<text_template> until;
  std::optional<condition> until_test; ///< A function, in place of a phrase.
  step_ptr until_run;
  std::size_t max_iterations = 5;
};

struct when {
  static constexpr std::string_view key = "if";
  condition test;
  step_ptr then;
  step_ptr otherwise;
};

struct include {
  static constexpr std::string_view key = "include";
  std::shared_ptr<const flow> inner;
  std::optional<text_template> input;
  shared_value overrides; ///< A mapping in which every text is a template.
};

struct approve {
  static constexpr std::string_view key = "approve";
  text_template description;
  bool automatic = false;
};

} // namespace steps

/// The settings that a step of any kind may have.
struct step_policy {
  std::optional<condition> only_if;
  /// For an agent, the limit applies to each model request and to the
  /// guardrail's rejections.
  std::optional<std::size_t> max_retries;
  std::optional<std::chrono::milliseconds> retry_delay;
  /// The agent's `max_execution_time`.
  std::optional<std::chrono::milliseconds> time_limit;
  bool skip_on_failure = false;
  step_ptr guardrail; ///< Judges the output; a rejection is retried.
  step_ptr reviewer;  ///< Judges the output; a rejection ends the run.
  std::optional<text_template> output_file;
  std::optional<std::chrono::milliseconds> timeout;
  step_ptr on_error; ///< Runs after a failure, and stands in for the step.
  step_ptr finally;  ///< Runs last, however the step ended.
};

struct step {
  using any_kind =
      std::variant<steps::sequence, steps::ask, steps::run, steps::use_tool,
                   steps::parallel, steps::loop, steps::route, steps::repeat,
                   steps::when, steps::include, steps::approve, steps::function,
                   steps::custom>;

  any_kind kind;
  /// The step's output is kept as `<name>_output`. A step that troupe adds has
  /// no name.
  std::string name;
  /// The step's name in paths and progress lines. A step without a label emits
  /// no events of its own.
  std::string label;
  std::string output_variable;
  /// If true, the next step sees the output from before this step.
  bool aside = false;
  step_policy policy;
  named_settings named; ///< The keys that have no member of their own.
  location where;
  std::vector<reference> depends_on; ///< Other branches of the same `parallel`.
};

std::string_view kind_of(const step& any);

/// Returns null unless the step is a `parallel` or a `loop`.
const steps::fan_out* fan_out_of(const step& any);

bool has_private_workspaces(const step& any);

/// Returns the steps directly inside a step, in written order, and then its
/// judges, `on_error` and `finally`.
std::vector<const step*> children_of(const step& any);

inline step_ptr share(step finished) {
  return std::make_shared<const step>(std::move(finished));
}

} // namespace troupe::core
