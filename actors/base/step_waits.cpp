// The part of `step_actor` that waits for timers, people and the pool.

#include <fmt/format.h>

#include "actors/base/step_actor.hpp"
#include "messages/text/exception_text.hpp"
#include "messages/values/digest.hpp"

namespace troupe::core {
namespace {

/// A question keeps its id when the run is resumed, unless it asks for
/// something else.
std::string id_of(const approval_request& asked) {
  constexpr std::uint64_t twelve_digits = (1ULL << 48U) - 1;
  return fmt::format(
      "{:012x}", stable_digest(fmt::format("{}\n{}\n{}", asked.path,
                                           asked.checkpoint, asked.subject)) &
                     twelve_digits);
}

} // namespace

std::function<void(std::function<void()>)>
step_actor::poster_that_ends(std::uint32_t wait) {
  return [self = step_handle{this}, wait](std::function<void()> next) {
    compat::post(self, continue_step{std::move(next), wait});
  };
}

std::shared_ptr<void> step_actor::hold_answer() {
  ++holds_;
  return {nullptr, [self = step_handle{this}](void*) {
            compat::post(self, hold_released{});
          }};
}

void step_actor::after(std::chrono::milliseconds delay,
                       std::function<void()> then) {
  await([&](auto due) { return plan().executor->after(delay, due); },
        std::move(then));
}

void step_actor::request_approval(approval_request asked,
                                  std::function<void(decision)> then) {
  const auto& options = plan().options;
  asked.path = path();
  open_question question{id_of(asked), path(), asked.subject};
  publish(events::approval_asked{question.id, question.subject});
  const auto answered = options.answers.find(question.id);
  auto decide = [this, question = std::move(question),
                 then = std::move(then)](decision given) {
    if (given != decision::nobody_to_ask) {
      publish(events::approval_answered{question.id, given == decision::yes});
    } else if (plan().options.approves_later) {
      questions_.push_back(question);
      return finish({.state = status::waiting});
    }
    then(given);
  };
  if (answered != options.answers.end())
    return yield([decide, is_yes = answered->second] {
      decide(is_yes ? decision::yes : decision::no);
    });
  if (!options.approvals)
    return decide(decision::nobody_to_ask);
  await(
      [&](auto answer) {
        return options.approvals->ask(std::move(asked), answer);
      },
      std::move(decide));
}

void step_actor::offload(
    std::function<std::function<void()>(std::stop_token)> work) {
  using continuation = std::function<void()>;
  const auto wait = ++waits_made_;
  auto cancel = plan().executor->compute<continuation>(
      std::move(work),
      [post = poster_that_ends(wait)](result<continuation> next) {
        if (next)
          post(std::move(*next));
        else // Thrown again on the actor, whose handler fails the step.
          post([why = next.error().message] { throw std::runtime_error{why}; });
      });
  waits_.emplace(wait, std::move(cancel));
}

void step_actor::call_user_function(
    const native& function, step_context seen, std::string checkpoint,
    std::function<void(result<shared_value>)> then) {
  if (auto before = checkpoints_.lookup(checkpoint))
    return yield(
        [then = std::move(then), before = std::move(before)] { then(before); });
  // The function may outlive this actor, which is the source of built-ins.
  seen.builtins = nullptr;
  offload([this, function, seen = std::move(seen),
           checkpoint = std::move(checkpoint), then = std::move(then)](
              std::stop_token stop) -> std::function<void()> {
    result<shared_value> given;
    try {
      given = (*function)(seen, std::move(stop));
    } catch (...) {
      given = fail(text_of(std::current_exception()), fault::transient);
    }
    return [this, given = std::move(given), checkpoint, then] {
      if (given)
        checkpoints_.record(checkpoint, *given);
      then(given);
    };
  });
}

void step_actor::evaluate(const condition& test, const step_context& seen,
                          std::string checkpoint,
                          std::function<void(result<bool>)> then) {
  if (!test.function())
    return then(test.holds(seen, warnings()));
  call_user_function(
      test.function(), seen, std::move(checkpoint),
      [then = std::move(then)](const result<shared_value>& given) {
        if (given && !(*given)->is_boolean())
          return then(fail("its condition must give true or false"));
        then(given.map(
            [](const shared_value& answer) { return *answer == true; }));
      });
}

void step_actor::yield(std::function<void()> then) {
  continuation_poster()(std::move(then));
}

} // namespace troupe::core
