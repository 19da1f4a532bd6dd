#include "actors/base/step_actor.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "flows/output_readers.hpp"
#include "messages/text/exception_text.hpp"

namespace troupe::core {
namespace {

const error stopped{fault::cancelled, "cancelled"};

/// Binds the step's output to the variables that the step names.
void bind_output(const step& binding, step_outcome& outcome) {
  const auto& output = outcome.output;
  if (outcome.state != status::succeeded || !output.text)
    return;
  if (!binding.name.empty())
    outcome.set.insert_or_assign(binding.name + "_output", output.data);
  if (!binding.output_variable.empty())
    outcome.set.insert_or_assign(
        binding.output_variable,
        std::holds_alternative<steps::loop>(binding.kind) && output.list
            ? output.list
            : output.data);
}

std::string path_below(std::string path, std::string_view segment,
                       std::string_view label) {
  if (!path.empty() && !(segment.empty() && label.empty()))
    path += '/';
  return path.append(segment)
      .append(segment.empty() || label.empty() ? "" : ":")
      .append(label);
}

} // namespace

step_handle spawn_step(caf::actor_system& system, step_setup setup) {
  const auto& definition = *setup.definition;
  // Even an agent's step can be retried whole, if its sandbox is new too.
  const bool may_begin_again =
      setup.opens_its_branch && definition.policy.max_retries > 0U;
  if (setup.outermost && (needs_policy_actor(definition) || may_begin_again))
    return spawn_policy(system, std::move(setup));
  return std::visit(
      [&](const auto& kind) {
        return spawn_kind(system, std::move(setup), kind);
      },
      definition.kind);
}

step_actor::step_actor(caf::actor_config& config, step_setup setup)
    : fair_actor(config), setup_(std::move(setup)) {}

template <class Work>
void step_actor::run_unless_ending(Work work) {
  try {
    if (!ending_)
      work();
  } catch (const std::bad_alloc&) {
    fail_step({fault::fatal, "out of memory"});
  } catch (...) {
    fail_step({.message = text_of(std::current_exception())});
  }
  answer_if_idle();
}

step_actor::behavior_type step_actor::make_behavior() {
  return {
      [this](start_step& start) {
        start_ = std::move(start);
        checkpoints_.attach(plan(), path(),
                            !setup_.outermost &&
                                needs_policy_actor(definition()));
        start_.context.builtins = &checkpoints_;
        run_unless_ending(
            [this] { when_events_allow([this] { announce_and_begin(); }); });
      },
      [this](stop_step) {
        run_unless_ending([this] {
          if (defers_stop())
            return;
          on_stop();
          finish(step_outcome::failure(stopped));
        });
      },
      [this](continue_step& wake) {
        if (wake.wait == lasting_wait) {
          wake.next();
          return;
        }
        waits_.erase(wake.wait);
        run_unless_ending(std::move(wake.next));
      },
      [this](hold_released) {
        --holds_;
        answer_if_idle();
      },
      [this](step_done& done) { take_outcome(std::move(done)); },
      [this](call_answered& answered) { take_answer(std::move(answered)); },
      [this](model_answered& answered) {
        requests_.erase(answered.id);
        if (ending_ && answered.reply)
          on_late_reply(std::move(*answered.reply));
        run_unless_ending([&] { on_model(std::move(answered.reply)); });
      },
  };
}

void step_actor::on_exit() {
  if (start_.parent) {
    fail_step({.message = "its actor was killed"});
    answer();
  }
  // A stopped actor stays in memory while anyone holds its handle, so its state
  // is freed here.
  children_.clear();
  requests_.clear();
  waits_.clear();
  parked_.clear();
  start_ = {};
  setup_ = {};
}

void step_actor::when_events_allow(std::function<void()> then) {
  auto& events = *plan().options.events;
  if (!events.lagging())
    return then();
  events.when_caught_up(
      [this, post_back = continuation_poster(), then = std::move(then)] {
        post_back([this, then] { when_events_allow(then); });
      });
}

void step_actor::announce_and_begin() {
  began_ = plan().executor->now();
  if (setup_.outermost && !definition().label.empty())
    publish(events::step_started{kind_of(definition())});
  if (setup_.outermost && context().previous.is_left_over &&
      reads_previous_output(definition()))
    warnings()("this step reads {{previous_output}}, but the step before it "
               "failed, so it gets what an earlier step left");
  begin();
}

void step_actor::take_outcome(step_done done) {
  children_.erase(done.slot);
  auto& outcome = done.outcome;
  count_usage(outcome.usage.tokens, outcome.usage.calls);
  items_.succeeded += outcome.items.succeeded;
  items_.failed += outcome.items.failed;
  items_.skipped += outcome.items.skipped;
  std::ranges::move(outcome.questions, std::back_inserter(questions_));
  for (auto& each : std::exchange(outcome.parked, {}))
    parked_.push_back(std::move(each));
  run_unless_ending([&] { on_child(done.slot, std::move(outcome)); });
}

void step_actor::stop_child(std::size_t slot) const {
  if (const auto child = children_.find(slot); child != children_.end())
    compat::post(child->second, stop_step{});
}

void step_actor::start_child(std::size_t slot, const step& child,
                             step_context given, std::string_view segment,
                             std::optional<private_sandbox> own) {
  const bool is_private_branch = own.has_value();
  const bool is_first_of_a_branch =
      setup_.opens_its_branch && slot == 0 &&
      std::holds_alternative<steps::sequence>(definition().kind);
  if (own)
    own->outer = setup_.branch_sandbox;
  start_actor(slot,
              {setup_.plan, &child, true,
               own ? std::make_shared<const private_sandbox>(std::move(*own))
                   : setup_.branch_sandbox,
               false, is_private_branch,
               is_private_branch || is_first_of_a_branch},
              std::move(given), path_below(path(), segment, child.label));
}

void step_actor::start_inner(std::size_t slot, step_context given,
                             std::string_view segment) {
  start_actor(slot,
              {.plan = setup_.plan,
               .definition = &definition(),
               .outermost = false,
               .branch_sandbox = setup_.branch_sandbox,
               .opens_its_branch = setup_.opens_its_branch},
              std::move(given), path_below(path(), segment, {}));
}

void step_actor::start_actor(std::size_t slot, step_setup setup,
                             step_context given, std::string path) {
  auto child = spawn_step(system(), std::move(setup));
  compat::post(child, start_step{std::move(given), std::move(path),
                                 step_handle{this}, slot});
  children_.emplace(slot, std::move(child));
}

void step_actor::finish(step_outcome outcome) {
  if (ending_)
    return;
  ending_ = std::make_unique<step_outcome>(std::move(outcome));
  cancel_work();
}

error step_actor::with_step_path(const error& why) const {
  // A lost sandbox is not this step's fault, so that message gets no path.
  const bool own = why.kind < fault::sandbox_lost && !path().empty();
  return {why.kind, own ? fmt::format("step {} failed: {}", path(), why.message)
                        : why.message};
}

void step_actor::cancel_work() {
  for (const auto& child : children_)
    compat::post(child.second, stop_step{});
  for (const auto& [id, request] : requests_) {
    if (request.gate)
      compat::post(request.gate, cancel_request{id});
    else if (!request.is_lasting)
      cancel_sandbox_call(id);
  }
  for (const auto& wait : std::exchange(waits_, {}))
    wait.second();
}

void step_actor::park_finally() {
  std::size_t height = 0;
  for (const auto& inner : parked_)
    height = std::max(height, inner->height + 1);
  parked_.push_back(std::make_shared<const parked_step>(
      parked_step{&definition(), context(), path(), height}));
}

void step_actor::abandon_innermost_parked() {
  std::size_t lowest = SIZE_MAX;
  for (const auto& each : parked_)
    lowest = std::min(lowest, each->height);
  for (auto& each : std::exchange(parked_, {})) {
    if (each->height == lowest)
      start_actor(children_.size(),
                  {.plan = setup_.plan,
                   .definition = each->definition,
                   .branch_sandbox = setup_.branch_sandbox,
                   .is_abandoned = true},
                  each->context, each->path);
    else
      parked_.push_back(std::move(each));
  }
}

void step_actor::answer_if_idle() {
  if (ending_ && children_.empty() && requests_.empty() && holds_ == 0 &&
      start_.parent) {
    if (ending_->state != status::waiting && !parked_.empty())
      return abandon_innermost_parked();
    answer();
    quit();
  }
}

void step_actor::answer() {
  auto& outcome = *ending_;
  outcome.usage = usage_;
  outcome.items = items_;
  // A step that has ended no longer waits for its parked branches' answers.
  if (outcome.state != status::waiting)
    questions_.clear();
  outcome.questions = std::move(questions_);
  // A private branch's sandbox closes when the branch parks, so the `finally`
  // steps inside it have nowhere to run after that.
  if (outcome.state == status::waiting && !setup_.is_private_branch)
    outcome.parked = std::move(parked_);
  outcome.took =
      began_ ? plan().executor->now() - *began_ : std::chrono::nanoseconds{};
  if (setup_.outermost) {
    bind_output(definition(), outcome);
    const auto* asked = std::get_if<steps::ask>(&definition().kind);
    if (began_ && !definition().label.empty())
      publish(events::step_finished{
          .state = outcome.state,
          .output = outcome.state == status::succeeded ? outcome.output.text
                                                       : nullptr,
          .error = outcome.why.message,
          .took = outcome.took,
          .model = asked ? plan().agents.at(asked->agent.get()).model_name : "",
          .restored = restored_});
  }
  compat::post(std::exchange(start_.parent, {}),
               step_done{start_.slot, std::move(outcome)});
}

void step_actor::publish(event::body_type body) const {
  plan().options.events->publish({path(), std::move(body)});
}

void step_actor::publish_briefing(shared_value text, std::string agent,
                                  shared_value persona,
                                  std::vector<chat_part> images) const {
  if (!plan().options.journaled && !plan().options.traced)
    return;
  // Long texts are cut, or queued events would keep every branch's prompt
  // alive. Readers cut shorter still, so they see the whole of any secret that
  // their own cut would split.
  constexpr std::size_t longest = 12 * 1024;
  for (auto* each : {&text, &persona})
    if (*each && (*each)->is_string() && text_of(*each).size() > longest)
      *each = share(text_of(*each).substr(0, longest));
  publish(events::briefed{std::move(text), std::move(agent), std::move(persona),
                          std::move(images)});
}

warner step_actor::warnings() const {
  return [this](std::string message) {
    compat::post(plan().supervisor, warn_user{path(), std::move(message)});
  };
}

} // namespace troupe::core
