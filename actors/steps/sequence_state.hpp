#pragma once

#include "messages/values/context.hpp"

namespace troupe::core {

/// The output, variables and history that consecutive steps have left so far.
class sequence_state {
public:
  /// Returns the context of the next step.
  step_context apply_to(step_context base) const {
    base.variables = base.variables.with(total_.set);
    if (total_.output.text)
      base.previous = total_.output;
    if (total_.history)
      base.history = *total_.history;
    return base;
  }

  void add(step_outcome next) {
    for (auto& [name, content] : next.set)
      total_.set.insert_or_assign(name, std::move(content));
    if (next.history)
      total_.history = std::move(next.history);
    if (next.state == status::succeeded) {
      total_.state = status::succeeded;
      if (next.output.text)
        total_.output = std::move(next.output);
    }
  }

  /// Returns the outcome of the whole, which is skipped if every step was. If
  /// no step gave an output, the previous output is passed on.
  step_outcome take(const step_context& base) {
    if (total_.state == status::succeeded && !total_.output.text)
      total_.output = base.previous;
    return std::move(total_);
  }

private:
  step_outcome total_{.state = status::skipped};
};

} // namespace troupe::core
