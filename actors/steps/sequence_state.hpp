#pragma once

#include "messages/values/context.hpp"

namespace troupe::core {

/// What steps that run one after another have left so far.
class sequence_state {
public:
  /// The context of the next one.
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

  /// Skipped if they all were. With no output, the previous one passes on.
  step_outcome take(const step_context& base) {
    if (total_.state == status::succeeded && !total_.output.text)
      total_.output = base.previous;
    return std::move(total_);
  }

private:
  step_outcome total_{.state = status::skipped};
};

} // namespace troupe::core
