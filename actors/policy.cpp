#include <fmt/format.h>

#include "actors/host_paths.hpp"
#include "actors/step_actor.hpp"
#include "flows/judges.hpp"
#include "messages/values/text.hpp"
#include "providers/store/host_files.hpp"

namespace troupe {
namespace {

/// An agent has its requests retried by the gate, never its tools.
bool retries_its_failures(const step& any) {
  return any.policy.max_retries.value_or(0) > 0 &&
         !std::holds_alternative<steps::ask>(any.kind);
}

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
    if (policy().only_if) {
      const auto holds = policy().only_if->holds(context(), warnings());
      if (!holds)
        return give_up(holds.error());
      if (!*holds)
        return finish({.state = status::skipped});
    }
    if (const auto limit = policy().time_limit)
      after(*limit, [this, limit] {
        give_up({.message = fmt::format(
                     "it passed its max_execution_time of {:g} s",
                     std::chrono::duration<double>{*limit}.count())});
      });
    start_attempt(context().feedback);
  }

  void start_attempt(shared_value feedback) {
    auto given = context();
    given.feedback = std::move(feedback);
    start_inner(attempt, std::move(given), place());
  }

  std::string place() const {
    return retries_ == 0 ? "" : fmt::format("attempt-{}", retries_ + 1);
  }

  void on_child(std::size_t from, step_outcome outcome) override {
    if (outcome.stops_the_flow()) {
      if (outcome.why.kind != fault::transient || from != attempt ||
          !retries_its_failures(definition()) ||
          !retry(outcome.why.message, {}))
        end_in_failure(std::move(outcome.why));
    } else if (from == attempt) {
      kept_ = std::move(outcome);
      kept_.state == status::succeeded&& kept_.output.text
          ? go_on_from(attempt)
          : finish(std::move(kept_));
    } else {
      on_judgement(from, text_of(outcome.output.text));
    }
  }

  void go_on_from(std::size_t passed) {
    if (passed < guardrail && policy().guardrail)
      return judge(guardrail, *policy().guardrail);
    if (passed < reviewer && policy().reviewer)
      return judge(reviewer, *policy().reviewer);
    if (policy().output_file)
      return write_output(*policy().output_file);
    finish(std::move(kept_));
  }

  void judge(slot as, const step& judging) {
    auto given = context();
    given.feedback = nullptr;
    given.names =
        given.names.with({{std::string{judged_variable}, kept_.output.text}});
    start_child(as, judging, std::move(given), place());
  }

  void on_judgement(std::size_t from, const std::string& reply) {
    const auto said = read_judgement(reply);
    if (!said)
      warnings()(fmt::format("a judge's reply is neither a yes nor a no, and "
                             "counts as approval: '{}'",
                             excerpt(reply)));
    if (!said || said->approved)
      return go_on_from(from);
    if (from == reviewer)
      return fail_step(
          {fault::fatal, "the reviewer rejected it: " + said->reason});
    const auto why = "its guardrail rejected it: " + said->reason;
    if (!retry(why, share(said->reason)))
      give_up({.message = why});
  }

  bool retry(const std::string& why, shared_value feedback) {
    const retry_policy allowed{policy().max_retries.value_or(default_retries),
                               policy().retry_delay};
    if (retries_ >= allowed.max_retries)
      return false;
    const auto delay = allowed.delay_after(retries_++);
    publish(events::retrying{why, delay});
    after(delay, [this, feedback] { start_attempt(feedback); });
    return true;
  }

  void write_output(const text_template& file) {
    offload([this, file, name = file.render(context(), warnings()),
             launch = plan().options.launch_directory,
             text = kept_.output.text]() -> std::function<void()> {
      const auto written =
          host_path(file, name, launch).and_then([&](const auto& path) {
            return replace_file(path, text_of(text));
          });
      return [this, written] {
        written ? finish(std::move(kept_)) : give_up(written.error());
      };
    });
  }

  void give_up(const error& why) { end_in_failure(named(why)); }

  void end_in_failure(error why) {
    if (!policy().skip_on_failure || why.ends_the_run())
      return finish(step_outcome::failure(std::move(why)));
    finish({.state = status::skipped, .why = std::move(why)});
  }

  std::size_t retries_ = 0;
  step_outcome kept_;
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

} // namespace troupe
