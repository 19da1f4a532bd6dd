#include "actors/steps/fan_out_actor.hpp"

#include <cmath>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Only a few branches start for each message, since a `fair_actor` handles
/// many messages before it yields.
constexpr std::size_t starts_for_one_message = 2;

constexpr std::size_t failures_named = 100;

constexpr std::size_t private_sandboxes_at_once = 16;

constexpr std::size_t most_joined_in_a_handler = 1000;

step_output
joined(const std::vector<std::pair<shared_value, shared_value>>& texts_and_data,
       std::string_view separator) {
  std::string all;
  auto results = value::array();
  results.get_ref<value::array_t&>().reserve(texts_and_data.size());
  bool first = true;
  for (const auto& [text, data] : texts_and_data) {
    results.push_back(text ? *data : value{});
    if (text)
      all.append(std::exchange(first, false) ? "" : separator)
          .append(text_of(text));
  }
  auto output = step_output::of(share(std::move(all)));
  output.list = share(std::move(results));
  return output;
}

} // namespace

void fan_out_actor::fan_out(std::size_t count, const steps::fan_out& together,
                            std::optional<std::size_t> fixed_width,
                            std::string_view separator,
                            std::string_view list_variable) {
  width_ = fixed_width.value_or(together.is_private ? private_sandboxes_at_once
                                                    : plan().widest_fan_out);
  if (!fixed_width && !together.max_workers.empty()) {
    const auto written = together.max_workers.render(context(), warnings());
    const auto workers = to_number(trim(written)).value_or(0);
    if (workers < 1 || std::trunc(workers) != workers)
      return fail_step(
          {.message = fmt::format(
               "max_workers must be a whole number above 0, not '{}'",
               excerpt(written))});
    width_ = static_cast<std::size_t>(std::min(workers, 1e9));
  }
  count_ = count;
  finish_on_failure_ = together.on_failure == steps::on_failure::finish;
  is_private_ = together.is_private;
  separator_ = separator;
  list_variable_ = list_variable;
  publish(events::branches_counted{count_});
  fill_window();
}

void fan_out_actor::fill_window() {
  for (auto left = starts_for_one_message;
       started_ < count_ && running_ < width_; --left) {
    if (left == 0) {
      has_yielded_ = true;
      return yield([this] {
        has_yielded_ = false;
        fill_window();
      });
    }
    texts_and_data_.emplace_back();
    ++running_;
    start_branch(started_++);
  }
  if (running_ == 0 && failures_ > 0)
    finish(failures_listed());
  else if (running_ == 0)
    merge_branches([this] { join(); });
}

void fan_out_actor::start_step_of(std::size_t index, const step& child,
                                  step_context given,
                                  std::string_view segment) {
  if (!is_private_)
    return start_child(index, child, std::move(given), segment);
  std::string name{segment};
  std::erase_if(name, [](char next) { return next == '[' || next == ']'; });
  start_private_branch(index, child, std::move(given), segment,
                       std::move(name));
}

void fan_out_actor::on_child(std::size_t slot, step_outcome outcome) {
  ++ended_;
  failed_or_skipped_ += outcome.why.message.empty() ? 0 : 1;
  publish(events::branches_counted{count_, ended_, failed_or_skipped_});
  if (outcome.stops_the_flow() &&
      (!finish_on_failure_ || outcome.why.ends_the_run()))
    finish(std::move(outcome));
  else if (is_private_)
    close_branch(slot, [this, slot, outcome = std::move(outcome)] {
      on_branch(slot, outcome);
    });
  else
    on_branch(slot, std::move(outcome));
}

void fan_out_actor::on_branch(std::size_t slot, step_outcome outcome) {
  --running_;
  if (outcome.stops_the_flow()) {
    ++failures_;
    first_failures_.emplace(slot, excerpt(outcome.why.message, 2000));
    if (first_failures_.size() > failures_named)
      first_failures_.erase(std::prev(first_failures_.end()));
  } else {
    if (outcome.state == status::succeeded) {
      const auto& output =
          outcome.output.text ? outcome.output : step_output::of(share(""));
      texts_and_data_[slot] = {output.text, output.data};
    }
    return take_branch(slot, outcome);
  }
  continue_fan_out(true);
}

void fan_out_actor::continue_fan_out(bool wants_more) {
  if (!wants_more)
    count_ = started_;
  if (!has_yielded_)
    fill_window();
}

void fan_out_actor::join() {
  if (texts_and_data_.size() <= most_joined_in_a_handler)
    return finish_with(joined(std::exchange(texts_and_data_, {}), separator_));
  offload([this, separator = separator_, results = std::move(texts_and_data_)](
              const std::stop_token&) mutable -> std::function<void()> {
    return [this, output = joined(std::exchange(results, {}), separator)] {
      finish_with(output);
    };
  });
}

void fan_out_actor::finish_with(step_output output) {
  auto whole = step_outcome::of(std::move(output));
  complete(whole);
  whole.set.insert_or_assign(std::string{list_variable_}, whole.output.list);
  finish(std::move(whole));
}

step_outcome fan_out_actor::failures_listed() const {
  auto message = fmt::format("step {} failed in {} of its {} branches:", path(),
                             failures_, count_);
  for (const auto& failure : first_failures_)
    message.append("\n  ").append(failure.second);
  if (failures_ > first_failures_.size())
    message += fmt::format("\n  and {} more", failures_ - failures_named);
  return step_outcome::failure({.message = std::move(message)});
}

} // namespace troupe::core
