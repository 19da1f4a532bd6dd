// The actor that applies a step's condition, time limit, retries and judges.

#include <fmt/format.h>

#include "actors/base/host_paths.hpp"
#include "actors/base/step_actor.hpp"
#include "flows/judges.hpp"
#include "messages/text/text.hpp"
#include "providers/io/host_files.hpp"

namespace troupe::core {
namespace {

/// An agent step is not retried as a whole, which would repeat its tool calls.
/// The model gate retries its requests instead.
bool retries_its_failures(const step& any) {
  return any.policy.max_retries.value_or(0) > 0 &&
         !std::holds_alternative<steps::ask>(any.kind);
}

// The policy actor's checkpoints. Without them, a resumed run would retry a
// step that later steps have already done without, and would repeat attempts
// that were given up.
constexpr std::string_view skipped_for = "skipped";
constexpr std::string_view next_attempt = "attempt";
constexpr std::string_view output_written = "written";

/// Wraps a step of any kind in its condition, time limit, retries, judges,
/// `output_file` and `skip_on_failure`. A step with none of them has no
/// wrapper.
///
///   condition -> attempt -> guardrail -> reviewer -> output file -> done
///                  ^___________|
class policy_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  enum slot : std::size_t { attempt, guardrail, reviewer };

  const step_policy& policy() const { return definition().policy; }

  void begin() override {
    if (const auto why = checkpoints().lookup(skipped_for))
      return finish_restored(
          {.state = status::skipped, .why = {.message = to_text(*why)}});
    if (!policy().only_if)
      return begin_attempts();
    evaluate(*policy().only_if, context(), "only-if",
             [this](const result<bool>& holds) {
               if (!holds)
                 return give_up(holds.error());
               *holds ? begin_attempts() : finish({.state = status::skipped});
             });
  }

  void begin_attempts() {
    if (const auto limit = policy().time_limit)
      after(*limit, [this, limit] {
        give_up({.message = fmt::format(
                     "it passed its max_execution_time of {:g} s",
                     std::chrono::duration<double>{*limit}.count())});
      });
    feedback_ = context().feedback;
    if (const auto before = checkpoints().lookup(next_attempt)) {
      attempt_ = count_field(*before, "number");
      retries_ = count_field(*before, "retries");
      const auto& feedback = field(*before, "feedback");
      feedback_ = feedback.is_string() ? share(feedback) : nullptr;
    }
    start_attempt();
  }

  void record_next_attempt() {
    checkpoints().record(
        next_attempt, share({{"number", attempt_},
                             {"retries", retries_},
                             {"feedback", feedback_ ? *feedback_ : value{}}}));
  }

  /// Records where a resumed run starts, with all of its retries restored. A
  /// resume continues a failed attempt where it stopped. A rejected attempt
  /// would only be rejected again, so a resume starts the next attempt.
  void record_giving_up(shared_value rejection) {
    if (retries_ == 0 && !rejection)
      return;
    retries_ = 0;
    if (rejection) {
      ++attempt_;
      feedback_ = std::move(rejection);
    }
    record_next_attempt();
  }

  void start_attempt() {
    auto given = context();
    given.feedback = feedback_;
    start_inner(attempt, std::move(given), path_segment());
  }

  std::string path_segment() const {
    return attempt_ <= 1 ? "" : fmt::format("attempt-{}", attempt_);
  }

  void on_child(std::size_t from, step_outcome outcome) override {
    if (outcome.stops_the_flow()) {
      if (outcome.why.kind != fault::transient || from != attempt ||
          !retries_its_failures(definition()) ||
          !retry(outcome.why.message, {}))
        end_in_failure(std::move(outcome.why));
    } else if (from == attempt) {
      attempt_outcome_ = std::move(outcome);
      attempt_outcome_.state == status::succeeded&& attempt_outcome_.output.text
          ? continue_after(attempt)
          : finish(std::move(attempt_outcome_));
    } else {
      on_judgement(from, text_of(outcome.output.text));
    }
  }

  void continue_after(std::size_t passed) {
    if (passed < guardrail && policy().guardrail)
      return judge(guardrail, *policy().guardrail);
    if (passed < reviewer && policy().reviewer)
      return judge(reviewer, *policy().reviewer);
    if (policy().output_file && !checkpoints().lookup(output_written))
      return write_output(*policy().output_file);
    finish(std::move(attempt_outcome_));
  }

  void judge(slot as, const step& judging) {
    auto given = context();
    given.feedback = nullptr;
    given.variables = given.variables.with(
        {{std::string{judged_variable}, attempt_outcome_.output.text}});
    start_child(as, judging, std::move(given), path_segment());
  }

  void on_judgement(std::size_t from, const std::string& reply) {
    const auto judgement = read_judgement(reply);
    if (!judgement)
      warnings()(fmt::format("a judge's reply is neither a yes nor a no, and "
                             "counts as approval: '{}'",
                             excerpt(reply)));
    if (!judgement || judgement->approved)
      return continue_after(from);
    const auto why = fmt::format(
        "{} rejected it: {}",
        from == reviewer ? "the reviewer" : "its guardrail", judgement->reason);
    if (from == guardrail && retry(why, share(judgement->reason)))
      return;
    give_up({from == reviewer ? fault::fatal : fault::refused, why},
            share(judgement->reason));
  }

  bool retry(const std::string& why, shared_value feedback) {
    const retry_policy allowed{policy().max_retries.value_or(default_retries),
                               policy().retry_delay};
    if (retries_ >= allowed.max_retries)
      return false;
    const auto delay = allowed.delay_after(retries_++);
    publish(events::retrying{why, delay});
    ++attempt_;
    feedback_ = std::move(feedback);
    record_next_attempt();
    after(delay, [this] { start_attempt(); });
    return true;
  }

  void write_output(const text_template& file) {
    offload([this, file, name = file.render(context(), warnings()),
             launch = plan().options.launch_directory,
             text = attempt_outcome_.output.text](
                const std::stop_token&) -> std::function<void()> {
      const auto written =
          host_path(file, name, launch).and_then([&](const auto& path) {
            return replace_file(path, text_of(text));
          });
      return [this, written] {
        if (!written)
          return give_up(written.error());
        checkpoints().record(output_written, share(true));
        finish(std::move(attempt_outcome_));
      };
    });
  }

  void give_up(const error& why, shared_value rejection = nullptr) {
    end_in_failure(with_step_path(why), std::move(rejection));
  }

  void end_in_failure(error why, shared_value rejection = nullptr) {
    if (!policy().skip_on_failure || why.ends_the_run()) {
      record_giving_up(std::move(rejection));
      return finish(step_outcome::failure(std::move(why)));
    }
    checkpoints().record(skipped_for, share(why.message));
    finish({.state = status::skipped, .why = std::move(why)});
  }

  std::size_t attempt_ = 1;
  std::size_t retries_ = 0;
  shared_value feedback_;
  step_outcome attempt_outcome_;
};

} // namespace

bool needs_policy_actor(const step& any) {
  const auto& policy = any.policy;
  return policy.only_if || policy.time_limit || policy.skip_on_failure ||
         policy.guardrail || policy.reviewer || policy.output_file ||
         retries_its_failures(any);
}

step_handle spawn_policy(caf::actor_system& system, step_setup setup) {
  return spawn_as<policy_actor>(system, std::move(setup));
}

} // namespace troupe::core
