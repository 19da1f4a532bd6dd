#include "actors/agent/delegator.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view no_more_delegation =
    "no more tasks can be delegated; do the rest yourself";

const std::string& id_of_delegate(const step* asking) {
  return std::get<steps::ask>(asking->kind).agent->id;
}

} // namespace

result<void> delegator::start(std::size_t index, const std::string& checkpoint,
                              const value& arguments) {
  const auto& known =
      step_.plan().map.delegations.at(&step_.definition())->steps;
  const auto chosen = std::ranges::find(
      known, trim(text_field(arguments, "agent")), id_of_delegate);
  if (chosen == known.end()) {
    std::vector<std::string_view> ids(known.size());
    std::ranges::transform(known, ids.begin(), id_of_delegate);
    return fail(
        fmt::format("'agent' must be one of: {}", fmt::join(ids, ", ")));
  }
  const auto task = text_field(arguments, "task");
  if (trim(task).empty())
    return fail("'task' must be text that says what to do");
  if (!admits_a_task(checkpoint))
    return fail(std::string{no_more_delegation});
  step_context given{.variables = step_.context().variables,
                     .opening = step_.context().opening,
                     .previous = step_output::of(share(task))};
  given.delegation = of_children_;
  ++running_;
  step_.start_child(index, **chosen, std::move(given), checkpoint);
  return {};
}

bool delegator::admits_a_task(const std::string& checkpoint) {
  if (!may_delegate(step_))
    return false;
  if (!of_children_) {
    const auto& own = step_.context().delegation;
    of_children_ = std::make_shared<const delegation>(
        own ? delegation{own->depth + 1, own->tasks}
            : delegation{1, std::make_shared<std::atomic<std::size_t>>(0)});
  }
  // Delegates race for the last tasks, so a replay follows its recording.
  const auto recorded = step_.checkpoints().lookup_in_recording(checkpoint);
  const bool is_within_limit = (*of_children_->tasks)++ < most_delegated_tasks;
  if (recorded
          ? field(*recorded, "failed") != true ||
                !text_field(*recorded, "result").ends_with(no_more_delegation)
          : is_within_limit)
    return true;
  step_.warnings()(fmt::format(
      "a step and its delegates reached their limit of {} delegated tasks",
      most_delegated_tasks));
  return false;
}

std::optional<tool_result> delegator::take(const step_outcome& outcome) {
  --running_;
  if (outcome.state == status::succeeded)
    return tool_result{valid_utf8(text_of(outcome.output.text))};
  if (outcome.state == status::waiting) {
    has_a_waiting_child_ = true;
    return std::nullopt;
  }
  if (outcome.state == status::cancelled || outcome.why.ends_the_run()) {
    step_.finish(step_outcome::failure(outcome.why));
    return std::nullopt;
  }
  step_.warnings()(fmt::format("a delegate failed, and its caller is told: {}",
                               outcome.why.message));
  return tool_failure(valid_utf8(outcome.why.message));
}

void delegator::park_if_idle() {
  if (has_a_waiting_child_ && running_ == 0)
    step_.finish({.state = status::waiting});
}

} // namespace troupe::core
