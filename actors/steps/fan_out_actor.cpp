#include "actors/steps/fan_out_actor.hpp"

#include <cmath>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Only a few branches start for each message, since a `fair_actor` handles
/// many messages before it yields.
constexpr std::size_t starts_for_one_message = 2;
constexpr std::size_t private_sandboxes_at_once = 16;
constexpr std::size_t most_joined_in_a_handler = 1000;

} // namespace

result<std::size_t> fan_out_actor::width() const {
  if (shape_.is_sequential)
    return 1;
  if (together().max_workers.empty())
    return together().is_private ? private_sandboxes_at_once
                                 : plan().widest_fan_out;
  const auto written = together().max_workers.render(context(), warnings());
  const auto workers = to_number(trim(written)).value_or(0);
  if (workers < 1 || std::trunc(workers) != workers)
    return fail(
        fmt::format("max_workers must be a whole number above 0, not '{}'",
                    excerpt(written)));
  return static_cast<std::size_t>(std::min(workers, 1e9));
}

void fan_out_actor::fan_out(shape wanted) {
  together_ = fan_out_of(definition());
  shape_ = std::move(wanted);
  const auto most = width();
  if (!most)
    return fail_step(most.error());
  width_ = *most;
  failures_.attach(checkpoints(), together(), shape_.count,
                   plan().options.approves_later);
  publish(events::branches_counted{shape_.count});
  if (!shape_.context_of)
    shape_.context_of = [given = context()](std::size_t) mutable {
      given.builtins = nullptr;
      return given;
    };
  plan_sandboxes(shape_.count, std::move(shape_.context_of),
                 [this] { open_results(); });
}

void fan_out_actor::open_results() {
  if (together().results.empty())
    return fill_window();
  results_ = std::make_unique<results_writer>(*this, [this] {
    if (std::exchange(is_held_by_results_, false))
      continue_fan_out(true);
  });
  results_->open(together().results, std::move(shape_.inputs),
                 [this](bool is_output_read) {
                   if (!is_output_read)
                     outputs_.allow_dropping();
                   fill_window();
                 });
}

void fan_out_actor::fill_window() {
  is_held_by_results_ = false;
  for (auto left = starts_for_one_message;
       started_ < shape_.count && running_ < width_; --left) {
    if (results_ && results_->is_behind()) {
      is_held_by_results_ = true;
      return;
    }
    if (left == 0) {
      has_yielded_ = true;
      return yield([this] {
        has_yielded_ = false;
        fill_window();
      });
    }
    const auto next = next_branch();
    if (!next)
      break;
    ++started_;
    ++running_;
    start_or_restore(*next);
  }
  if (running_ == 0)
    conclude();
}

void fan_out_actor::start_or_restore(std::size_t index) {
  auto why = plan().options.resumed ? failures_.restored(index) : std::nullopt;
  if (!why)
    return start_branch(index);
  yield([this, index, outcome = step_outcome::failure(std::move(*why))] {
    count_branch(index, outcome, true);
    on_branch(index, outcome);
  });
}

void fan_out_actor::start_step_of(std::size_t index, const step& child,
                                  step_context given,
                                  std::string_view segment) {
  if (!together().is_private)
    return start_child(index, child, std::move(given), segment);
  if (together().merge == steps::merge_mode::best)
    best_.start(index, given);
  if (auto started = start_private_branch(index, child, std::move(given),
                                          std::string{segment});
      !started)
    yield([this, index, why = started.error()] {
      on_child(index, step_outcome::failure(why));
    });
}

void fan_out_actor::skip_branch(std::size_t index, std::string why) {
  yield([this, index,
         outcome = step_outcome{.state = status::skipped,
                                .why = {.message = std::move(why)}}] {
    count_branch(index, outcome, false);
    on_branch(index, outcome);
  });
}

void fan_out_actor::on_child(std::size_t slot, step_outcome outcome) {
  if (together().is_private && outcome.why.kind == fault::branch_lost)
    outcome.why = {fault::transient,
                   fmt::format("step {} failed: {}", path_of_branch(slot),
                               outcome.why.message)};
  if (outcome.state == status::cancelled || outcome.why.ends_the_run())
    return finish(std::move(outcome));
  if (!together().is_private || ends_the_step(outcome))
    return end_branch(slot, std::move(outcome));
  const bool has_ended_well = !outcome.stops_the_flow();
  close_branch(slot, has_ended_well,
               [this, slot, outcome = std::move(outcome)](
                   const result<void>& kept) mutable {
                 if (!kept && outcome.state != status::failed) {
                   outcome.state = status::failed;
                   outcome.why = kept.error();
                 }
                 if (outcome.stops_the_flow())
                   leave_out_of_merge(slot);
                 best_.end(slot, outcome, together().score, warnings());
                 end_branch(slot, std::move(outcome));
               });
}

void fan_out_actor::end_branch(std::size_t slot, step_outcome outcome) {
  if (outcome.state != status::waiting)
    count_branch(slot, outcome, false);
  if (ends_the_step(outcome))
    return finish(std::move(outcome));
  on_branch(slot, std::move(outcome));
}

void fan_out_actor::count_branch(std::size_t index, const step_outcome& outcome,
                                 bool is_restored) {
  const bool succeeded = outcome.state == status::succeeded;
  const bool failed = outcome.state == status::failed;
  auto& items = items_counted();
  ++(succeeded ? items.succeeded : failed ? items.failed : items.skipped);
  failed_or_skipped_ += outcome.why.message.empty() ? 0 : 1;
  publish(events::branches_counted{shape_.count, ++ended_, failed_or_skipped_});
  if (succeeded)
    outputs_.put(index, outcome.output);
  if (failed)
    failures_.add(index, outcome.why, is_restored);
  if (results_)
    results_->add(
        {.index = index,
         .item = item_of(index),
         .state = outcome.state,
         .output = succeeded ? outcome.output.data : nullptr,
         .error = outcome.why.message,
         .usage = outcome.usage,
         .took = std::chrono::duration_cast<std::chrono::microseconds>(
             outcome.took)},
        failed && !is_restored);
}

void fan_out_actor::on_branch(std::size_t index, step_outcome outcome) {
  --running_;
  if (failures_.are_too_many())
    return finish(step_outcome::failure(failures_.give_up(path())));
  if (outcome.state != status::waiting)
    return take_branch(index, outcome);
  // In a sequential loop, each item needs the one before.
  has_a_parked_branch_ = true;
  continue_fan_out(!shape_.is_sequential);
}

void fan_out_actor::continue_fan_out(bool wants_more) {
  if (!wants_more)
    shape_.count = started_;
  if (!has_yielded_)
    fill_window();
}

void fan_out_actor::conclude() {
  if (has_a_parked_branch_)
    return finish({.state = status::waiting});
  // A branch that was skipped because another failed is no success either.
  if (failures_.count() > 0 &&
      (together().on_failure != steps::on_failure::go_on ||
       failed_or_skipped_ == ended_))
    return finish(step_outcome::failure(failures_.give_up(path())));
  const auto& best = best_.found();
  if (together().merge == steps::merge_mode::best && !best && ended_ > 0)
    return fail_step({.message = best_.why_none()});
  if (together().merge != steps::merge_mode::all)
    merge_only(best ? std::optional{best->index} : std::nullopt);
  const auto merge = [this] { merge_branches([this] { join(); }); };
  results_ ? results_->close(merge) : merge();
}

void fan_out_actor::join() {
  if (outputs_.are_dropped()) {
    auto note = step_output::of(
        share(fmt::format("{} results are in {}", ended_, results_->name())));
    note.list = share(value::array());
    return finish_with(std::move(note));
  }
  if (started_ <= most_joined_in_a_handler)
    return finish_with(
        std::exchange(outputs_, {}).joined(started_, shape_.separator));
  offload([this, count = started_, separator = shape_.separator,
           outputs = std::move(outputs_)](
              const std::stop_token&) mutable -> std::function<void()> {
    return
        [this, output = std::exchange(outputs, {}).joined(count, separator)] {
          finish_with(output);
        };
  });
}

void fan_out_actor::finish_with(step_output output) {
  auto whole = step_outcome::of(std::move(output));
  complete(whole);
  whole.set.insert_or_assign(std::string{shape_.list_variable},
                             whole.output.list);
  if (const auto& best = best_.found()) {
    whole.output = best->output;
    // Of several branches that set one variable, the best has the last word.
    for (auto& [name, content] : whole.set)
      if (const auto own = best->set.find(name);
          own != best->set.end() && name != shape_.list_variable)
        content = own->second;
  }
  finish(std::move(whole));
}

} // namespace troupe::core
