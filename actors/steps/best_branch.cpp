#include "actors/steps/best_branch.hpp"

#include <cmath>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {

void best_branch::end(std::size_t index, const step_outcome& outcome,
                      const text_template& score, const warner& warn) {
  auto started = given_.extract(index);
  if (!started || outcome.state != status::succeeded)
    return;
  auto& seen = started.mapped();
  seen.variables = seen.variables.with(outcome.set);
  seen.previous =
      outcome.output.text ? outcome.output : step_output::of(share(""));
  const auto written =
      score.empty() ? text_of(seen.previous.text) : score.render(seen, warn);
  const auto number = to_number(trim(written));
  if (!number || !std::isfinite(*number)) {
    warn(fmt::format(
        "a branch's score is '{}', which is not a number, so it cannot win",
        excerpt(written)));
    if (!first_unscored_)
      first_unscored_ = excerpt(written);
  } else if (!best_ || *number > best_->score ||
             (*number == best_->score && index < best_->index)) {
    best_ = {index, *number, seen.previous, outcome.set};
  }
}

std::string best_branch::why_none() const {
  if (!first_unscored_)
    return "no branch succeeded, so none is the best";
  return fmt::format(
      "no branch has a number as its score, so none is the best; one has '{}'",
      *first_unscored_);
}

} // namespace troupe::core
