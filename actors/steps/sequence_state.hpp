#pragma once

#include "messages/values/context.hpp"

namespace troupe::core {

/// The output, variables and history that consecutive steps have left so far.
class sequence_state {
public:
  /// Returns the context of the next step. `base` must be the same each time.
  step_context apply_to(step_context base) {
    scope_ = scope_.value_or(base.variables)
                 .merged_with(std::exchange(unscoped_, {}), base.variables);
    base.variables = *scope_;
    base.previous = previous_output(base);
    if (total_.history)
      base.history = *total_.history;
    return base;
  }

  void add(step_outcome next) {
    for (auto& [name, content] : next.set) {
      unscoped_.insert_or_assign(name, content);
      total_.set.insert_or_assign(name, std::move(content));
    }
    if (next.history)
      total_.history = std::move(next.history);
    if (next.state == status::succeeded) {
      total_.state = status::succeeded;
      if (next.output.text) {
        total_.output = std::move(next.output);
        skipped_failure_.reset();
      }
    } else if (!next.why.message.empty()) {
      skipped_failure_ = std::move(next.why);
    }
  }

  /// Returns the outcome of the whole, which is skipped if every step was. If
  /// no step gave an output, the previous output is passed on.
  step_outcome take(const step_context& base) {
    if (total_.state == status::succeeded)
      total_.output = previous_output(base);
    else if (skipped_failure_)
      total_.why = std::move(*skipped_failure_);
    return std::move(total_);
  }

private:
  step_output previous_output(const step_context& base) const {
    auto output = total_.output.text ? total_.output : base.previous;
    output.is_left_over = output.is_left_over || skipped_failure_.has_value();
    return output;
  }

  step_outcome total_{.state = status::skipped};
  /// The failure of a step that was skipped since the last output.
  std::optional<error> skipped_failure_;
  std::optional<variables> scope_;
  bindings unscoped_; ///< The variables that `scope_` lacks so far.
};

} // namespace troupe::core
