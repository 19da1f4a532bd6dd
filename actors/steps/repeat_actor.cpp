// The actor of the `repeat` step.

#include <fmt/format.h>

#include "actors/base/step_actor.hpp"
#include "actors/steps/sequence_state.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// The checkpoint that counts the rounds after which `until_run` still failed.
/// A resumed run gets `max_iterations` more.
constexpr std::string_view rounds_spent = "rounds-spent";

/// Repeats a body until its output meets `until`, the `until_run` command
/// passes, or the rounds run out.
class repeat_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  enum slot : std::size_t { body, check };

  const steps::repeat& repeat() const { return kind<steps::repeat>(); }

  void begin() override { start_round({}); }

  void start_round(step_output check_output) {
    auto given = state_.apply_to(context());
    if (check_output.text)
      given.previous = std::move(check_output);
    ++rounds_;
    start_child(body, *repeat().body, std::move(given), path_segment());
  }

  void on_child(std::size_t from, step_outcome outcome) override {
    if (outcome.stops_the_flow())
      return finish(std::move(outcome));
    if (from == check)
      return on_check(std::move(outcome));
    const auto output = outcome.output.text;
    state_.add(std::move(outcome));
    const auto& until = repeat().until;
    const auto word = until ? until->render(context(), warnings()) : "";
    if (!repeat().until_test)
      return after_round(output && mentions(text_of(output), word), word);
    evaluate(*repeat().until_test, state_.apply_to(context()),
             "until-" + path_segment(), [this](const result<bool>& holds) {
               holds ? after_round(*holds, "") : fail_step(holds.error());
             });
  }

  void after_round(bool is_over, const std::string& word) {
    if (is_over)
      return succeed();
    if (repeat().until_run)
      return start_child(check, *repeat().until_run, state_.apply_to(context()),
                         path_segment());
    if (rounds_ < repeat().max_iterations)
      return start_round({});
    if (repeat().until_test)
      warnings()(fmt::format(
          "the limit of {} rounds was reached before 'until' held", rounds_));
    if (repeat().until)
      warnings()(fmt::format("the limit of {} rounds was reached before an "
                             "output mentioned '{}'",
                             rounds_, word));
    succeed();
  }

  void on_check(step_outcome outcome) {
    if (outcome.state == status::succeeded)
      return succeed();
    const auto spent = checkpoints().lookup(rounds_spent);
    if (rounds_ <
        repeat().max_iterations + (spent && spent->is_number_unsigned()
                                       ? spent->get<std::size_t>()
                                       : 0))
      return start_round(as_failed_check(std::move(outcome.output)));
    checkpoints().record(rounds_spent, share(rounds_));
    fail_step({.message = fmt::format(
                   "the limit of {} rounds was reached and until_run still "
                   "fails: {}",
                   rounds_, excerpt(text_of(outcome.output.text), 4000))});
  }

  step_output as_failed_check(step_output printed) {
    const auto& command =
        std::get<steps::run>(repeat().until_run->kind).command;
    printed.failed_command =
        share(excerpt(text_template{command.written()}.render_blanking(
                          state_.apply_to(context())),
                      4000));
    return printed;
  }

  void succeed() {
    auto whole = state_.take(context());
    whole.set.insert_or_assign("repeat_iterations", share(rounds_));
    finish(std::move(whole));
  }

  std::string path_segment() const { return fmt::format("round-{}", rounds_); }

  sequence_state state_;
  std::size_t rounds_ = 0;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::repeat&) {
  return spawn_as<repeat_actor>(system, std::move(setup));
}

} // namespace troupe::core
