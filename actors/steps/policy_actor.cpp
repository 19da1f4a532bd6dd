// The actor that applies a step's condition, time limits, retries, judges and
// handlers.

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
/// Holds the failure that `on_error` is handling, and how often it has begun.
constexpr std::string_view handled_failure = "on-error";
/// Counts the times that `finally` has followed a failure or a stop. After a
/// resume it must run again, under a path that has no checkpoints yet.
constexpr std::string_view finally_spent = "finally-spent";
/// Holds the failure of a step whose `finally` waits for an answer, so that the
/// answer does not run the step again.
constexpr std::string_view parked_failure = "parked-failure";

/// Returns `{{error}}`.
value error_variable(const step_outcome& failed) {
  value error{{"message", failed.why.message}, {"exit", ""}, {"output", ""}};
  if (failed.failed_command)
    error.update(*failed.failed_command);
  return error;
}

std::string numbered_segment(std::string_view name,
                             std::uint64_t times_before) {
  return times_before == 0 ? std::string{name}
                           : fmt::format("{}-{}", name, times_before + 1);
}

/// Wraps a step of any kind in the keys that any step may have. A step with
/// none of them has no wrapper.
///
///   condition -> attempt -> guardrail -> reviewer -> output file -> finally
///                 ^  |_________|____________|            ^            ^
///                 |__|         +-------> on_error -------+------------+
class policy_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  enum slot : std::size_t { attempt, guardrail, reviewer, on_error, finally };
  enum class phase : std::uint8_t {
    deciding,
    attempting,
    handling,
    writing,
    finalizing
  };

  const step_policy& policy() const { return definition().policy; }

  void begin() override {
    if (is_abandoned()) {
      is_stopping_ = true;
      failure_ = step_outcome::failure({fault::cancelled, "cancelled"});
      return conclude(failure_);
    }
    if (const auto why = checkpoints().lookup(skipped_for)) {
      is_restored_ = true;
      return conclude(
          {.state = status::skipped, .why = {.message = to_text(*why)}});
    }
    if (const auto parked = checkpoints().lookup(parked_failure);
        parked && parked->is_object())
      return return_to_finally(*parked);
    if (const auto before = checkpoints().lookup(handled_failure)) {
      times_handled_ = count_field(*before, "times");
      if (const auto& error = field(*before, "error"); error.is_object()) {
        failure_ = step_outcome::failure(
            {.message = std::string{text_field(error, "message")}});
        failure_.failed_command = share(error);
        return start_on_error();
      }
    }
    if (!policy().only_if)
      return begin_attempts();
    evaluate(*policy().only_if, context(), "only-if",
             [this](const result<bool>& holds) {
               if (!holds)
                 return give_up(holds.error());
               *holds ? begin_attempts() : finish({.state = status::skipped});
             });
  }

  void return_to_finally(const value& parked) {
    checkpoints().record(parked_failure, share(false));
    const auto& described = field(parked, "error");
    const bool is_transient = field(parked, "transient") == true;
    failure_ =
        step_outcome::failure({is_transient ? fault::transient : fault::refused,
                               std::string{text_field(described, "message")}});
    failure_.failed_command = share(described);
    conclude(failure_);
  }

  void limit_time(const std::optional<std::chrono::milliseconds>& limit,
                  const char* key) {
    // A command stops itself at its limit, and can then say what it printed.
    const std::chrono::seconds grace{
        std::holds_alternative<steps::run>(definition().kind) ? 1 : 0};
    if (limit)
      after(*limit + grace, [this, limit, key] {
        if (phase_ == phase::attempting)
          interrupt(with_step_path(
              {.message = fmt::format(
                   "it passed its {} of {:g} s", key,
                   std::chrono::duration<double>{*limit}.count())}));
      });
  }

  /// Fails the work in hand, once it has stopped.
  void interrupt(error why) {
    if (!running_)
      return on_failure(step_outcome::failure(std::move(why)));
    interruption_ = std::move(why);
    stop_child(*running_);
  }

  bool defers_stop() override {
    if (!policy().finally || phase_ == phase::deciding)
      return false;
    is_stopping_ = true;
    if (phase_ == phase::finalizing)
      limit_finally();
    else
      interrupt({fault::cancelled, "cancelled"});
    return true;
  }

  void begin_attempts() {
    phase_ = phase::attempting;
    limit_time(policy().time_limit, "max_execution_time");
    limit_time(policy().timeout, "timeout");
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
    items_counted() = {};
    running_ = attempt;
    start_inner(attempt, std::move(given), path_segment());
  }

  std::string path_segment() const {
    return attempt_ <= 1 ? "" : fmt::format("attempt-{}", attempt_);
  }

  void on_child(std::size_t from, step_outcome outcome) override {
    running_.reset();
    if (from == finally)
      return on_finally(std::move(outcome));
    if (interruption_ && !outcome.why.ends_the_run())
      return on_failure(
          step_outcome::failure(*std::exchange(interruption_, std::nullopt)));
    if (outcome.state == status::waiting) {
      if (policy().finally)
        park_finally();
      return finish(std::move(outcome));
    }
    if (outcome.why.kind == fault::branch_lost && from == attempt &&
        !is_stopping_)
      return on_branch_lost(std::move(outcome));
    if (outcome.stops_the_flow()) {
      if (outcome.why.kind != fault::transient || from != attempt ||
          !retries_its_failures(definition()) ||
          !retry(outcome.why.message, {}))
        on_failure(std::move(outcome));
    } else if (from == guardrail || from == reviewer) {
      on_judgement(from, text_of(outcome.output.text));
    } else if (from == on_error && outcome.state == status::skipped) {
      on_failure(failure_); // No handler's condition held.
    } else {
      outcome_ = std::move(outcome);
      outcome_.state == status::succeeded&& outcome_.output.text
          ? continue_after(from)
          : conclude(std::move(outcome_));
    }
  }

  /// A step that opens its branch takes the loss as any failure, and goes on in
  /// a new sandbox from the snapshot. A later step needs the earlier ones'
  /// files, so it can only be retried on those.
  void on_branch_lost(step_outcome lost) {
    const bool may_retry =
        retries_ < policy().max_retries.value_or(0) &&
        (opens_its_branch() || retries_its_failures(definition()));
    if (may_retry) {
      renew_branch_sandbox({.discards_workspace = opens_its_branch()});
      retry(lost.why.message, {});
      return;
    }
    if (opens_its_branch() && (policy().on_error || policy().skip_on_failure)) {
      renew_branch_sandbox({.discards_workspace = true});
      // A resume must not go on with an attempt whose files have gone.
      ++attempt_;
      record_next_attempt();
      lost.why = with_step_path({fault::transient, lost.why.message});
    }
    on_failure(std::move(lost));
  }

  void continue_after(std::size_t passed) {
    if (passed < guardrail && policy().guardrail)
      return judge(guardrail, *policy().guardrail);
    if (passed < reviewer && policy().reviewer)
      return judge(reviewer, *policy().reviewer);
    if (policy().output_file && !checkpoints().lookup(output_written))
      return write_output(*policy().output_file);
    conclude(std::move(outcome_));
  }

  void judge(slot as, const step& judging) {
    auto given = context();
    given.feedback = nullptr;
    given.variables = given.variables.with(
        {{std::string{judged_variable}, outcome_.output.text}});
    running_ = as;
    start_child(as, judging, std::move(given), path_segment());
  }

  void on_judgement(std::size_t from, const std::string& reply) {
    auto judgement = read_judgement(reply);
    if (judgement && judgement->approved)
      return continue_after(from);
    if (!judgement)
      judgement.emplace().reason = fmt::format(
          "the judge gave neither a yes nor a no, which counts as a no: '{}'",
          excerpt(reply));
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
    after(delay, [this] {
      if (phase_ == phase::attempting)
        start_attempt();
    });
    return true;
  }

  void write_output(const text_template& file) {
    phase_ = phase::writing;
    offload([this, file, name = file.render(context(), warnings()),
             launch = plan().options.launch_directory,
             text = outcome_.output.text](
                const std::stop_token&) -> std::function<void()> {
      const auto written =
          host_path(file, name, launch).and_then([&](const auto& path) {
            return replace_file(path, text_of(text));
          });
      return [this, written] {
        if (phase_ != phase::writing)
          return;
        if (!written)
          return give_up(written.error());
        checkpoints().record(output_written, share(true));
        conclude(std::move(outcome_));
      };
    });
  }

  void give_up(const error& why, shared_value rejection = nullptr) {
    on_failure(step_outcome::failure(with_step_path(why)),
               std::move(rejection));
  }

  void on_failure(step_outcome failed, shared_value rejection = nullptr) {
    const bool can_go_on = failed.state == status::failed &&
                           !failed.why.ends_the_run() && !is_stopping_;
    const bool was_handling = phase_ == phase::handling;
    if (can_go_on && policy().on_error && phase_ <= phase::attempting) {
      record_giving_up(std::move(rejection));
      failure_ = std::move(failed);
      checkpoints().record(handled_failure,
                           share({{"times", times_handled_},
                                  {"error", error_variable(failure_)}}));
      return start_on_error();
    }
    if (can_go_on && was_handling && failed.why.message != failure_.why.message)
      failed.why.message = fmt::format("{}; and then {}", failure_.why.message,
                                       failed.why.message);
    failure_ = failed;
    if (can_go_on && policy().skip_on_failure) {
      checkpoints().record(skipped_for, share(failed.why.message));
      return conclude({.state = status::skipped, .why = std::move(failed.why)});
    }
    // After a handler has failed, a resume tries the step itself again.
    if (can_go_on && was_handling)
      checkpoints().record(
          handled_failure,
          share({{"times", times_handled_ + 1}, {"error", nullptr}}));
    else if (!was_handling)
      record_giving_up(std::move(rejection));
    conclude(std::move(failed));
  }

  step_context context_of_handlers() const {
    auto given = context();
    given.feedback = nullptr;
    given.variables =
        given.variables.with({{"error", share(error_variable(failure_))}});
    return given;
  }

  void start_on_error() {
    phase_ = phase::handling;
    running_ = on_error;
    start_child(on_error, *policy().on_error, context_of_handlers(),
                numbered_segment("on_error", times_handled_));
  }

  void conclude(step_outcome outcome) {
    if (!policy().finally)
      return is_restored_ ? finish_restored(std::move(outcome))
                          : finish(std::move(outcome));
    phase_ = phase::finalizing;
    outcome_ = std::move(outcome);
    const auto spent = checkpoints().lookup(finally_spent);
    times_finalized_ =
        spent && spent->is_number_unsigned() ? spent->get<std::uint64_t>() : 0;
    if (outcome_.stops_the_flow())
      checkpoints().record(finally_spent, share(times_finalized_ + 1));
    if (is_stopping_)
      limit_finally();
    auto given = context_of_handlers();
    given.variables = given.variables.with(outcome_.set);
    if (outcome_.output.text)
      given.previous = outcome_.output;
    start_child(finally, *policy().finally, std::move(given),
                numbered_segment("finally", times_finalized_));
  }

  void limit_finally() {
    compat::post(plan().supervisor, extend_stop{});
    after(time_for_finally, [this] {
      warnings()(fmt::format("'finally' was stopped, since it ran for {} s "
                             "after its step was cancelled",
                             time_for_finally.count()));
      finish(step_outcome::failure({fault::cancelled, "cancelled"}));
    });
  }

  /// `finally` gives no output. Its failure fails a step that had not failed.
  void on_finally(step_outcome outcome) {
    if (outcome.state == status::waiting && !is_stopping_) {
      // The resumed run must come back to the same question.
      checkpoints().record(finally_spent, share(times_finalized_));
      if (outcome_.state == status::failed && !outcome_.why.ends_the_run())
        checkpoints().record(
            parked_failure,
            share({{"transient", outcome_.why.kind == fault::transient},
                   {"error", error_variable(outcome_)}}));
      return finish(std::move(outcome));
    }
    if (outcome.state == status::failed) {
      if (!outcome_.stops_the_flow() &&
          (!policy().skip_on_failure || outcome.why.ends_the_run()))
        return finish(std::move(outcome));
      warnings()(outcome.why.message);
    }
    finish(std::move(outcome_));
  }

  phase phase_ = phase::deciding;
  std::optional<slot> running_;
  std::optional<error> interruption_; ///< Why the running child was stopped.
  bool is_stopping_ = false;
  bool is_restored_ = false;
  std::size_t attempt_ = 1;
  std::size_t retries_ = 0;
  std::uint64_t times_handled_ = 0;
  std::uint64_t times_finalized_ = 0;
  shared_value feedback_;
  step_outcome outcome_; ///< What the step ends with, if nothing more fails.
  step_outcome failure_; ///< What `{{error}}` describes.
};

} // namespace

bool needs_policy_actor(const step& any) {
  const auto& policy = any.policy;
  return policy.only_if || policy.time_limit || policy.skip_on_failure ||
         policy.guardrail || policy.reviewer || policy.output_file ||
         policy.timeout || policy.on_error || policy.finally ||
         retries_its_failures(any);
}

step_handle spawn_policy(caf::actor_system& system, step_setup setup) {
  return spawn_as<policy_actor>(system, std::move(setup));
}

} // namespace troupe::core
