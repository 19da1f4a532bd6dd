#pragma once

// What a step is given and what it returns. These values are immutable and
// shared, so forking a branch copies only a few pointers.

#include <map>

#include "messages/values/event.hpp"
#include "messages/values/history.hpp"
#include "messages/values/value.hpp"

namespace troupe::core {

using bindings = std::map<std::string, shared_value, std::less<>>;

/// The variables in scope, as one layer of bindings for each level of nesting.
/// The latest layer wins.
class variables {
public:
  variables with(bindings added) const;

  /// Like `with`, for a scope that grows many times. It merges the layers that
  /// lie above `floor`, so that there are only logarithmically many to search.
  variables merged_with(bindings added, const variables& floor) const;

  /// Returns null if the name is not bound.
  shared_value find(std::string_view name) const;

private:
  struct layer {
    bindings names;
    std::shared_ptr<const layer> below;
  };

  std::shared_ptr<const layer> top_;
};

struct step_output {
  shared_value text; ///< Null if there is no output.
  shared_value data; ///< The value that `output_json` read, else `text`.
  shared_value list; ///< The results of a `loop` or a `parallel`.
  /// True if a loop runs over this output, so that it is not appended to the
  /// prompts of the loop's items.
  bool withheld = false;
  /// True if a later step has failed, and was skipped.
  bool is_left_over = false;
  /// The `until_run` command that printed this and failed, or null.
  shared_value failed_command;

  static step_output of(shared_value text) { return {text, text}; }
};

class builtin_source;
struct delegation;

struct step_context {
  core::variables variables;
  /// The variables as they were when the workflow file began. Personas are
  /// filled in from these.
  core::variables opening;
  step_output previous;
  core::history history;
  /// Why a guardrail rejected the last attempt.
  shared_value feedback;
  /// The step's source of built-in variables, which gives a later run the same
  /// values. If it is null, the values come from the clock.
  builtin_source* builtins = nullptr;
  /// Null unless an agent has delegated this step.
  std::shared_ptr<const core::delegation> delegation;
};

/// A function that the application supplied. It may block and throw.
using native = std::shared_ptr<const std::function<result<shared_value>(
    const step_context&, std::stop_token)>>;

struct parked_step;

struct step_outcome {
  status state = status::succeeded;
  error why;
  step_output output;
  bindings set; ///< The variables that the step leaves for later ones.
  /// The history after the step, if the step added to it.
  std::optional<core::history> history;
  /// The `exit` and `output` of the command that failed, if one did.
  shared_value failed_command;
  std::chrono::nanoseconds took{};
  // These four cover the step and all the steps inside it.
  model_usage usage;
  item_counts items;
  std::vector<open_question> questions;
  std::vector<std::shared_ptr<const parked_step>> parked;

  static step_outcome of(step_output output) {
    return {.output = std::move(output)};
  }

  static step_outcome failure(error why) {
    return {.state = why.kind == fault::cancelled ? status::cancelled
                                                  : status::failed,
            .why = std::move(why)};
  }

  /// A step that waits for an approval stops the flow too, until it is resumed.
  bool stops_the_flow() const {
    return state != status::succeeded && state != status::skipped;
  }
};

} // namespace troupe::core
