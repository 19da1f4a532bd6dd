#include "actors/base/step_actor.hpp"
#include "actors/steps/sequence_state.hpp"

namespace troupe::core {
namespace {

/// Runs steps in order. Each step sees the output, variables and history that
/// the earlier steps left.
class sequence_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    if (all().empty())
      return finish(step_outcome::of(context().previous));
    start(0);
  }

  void on_child(std::size_t slot, step_outcome outcome) override {
    if (outcome.stops_the_flow())
      return finish(std::move(outcome));
    if (all()[slot]->aside)
      outcome.output = {};
    state_.add(std::move(outcome));
    if (slot + 1 == all().size())
      return finish(state_.take(context()));
    start(slot + 1);
  }

  void start(std::size_t slot) {
    // A step that troupe added gets no number, so the author's steps keep
    // theirs.
    const auto& next = *all()[slot];
    start_child(slot, next, state_.apply_to(context()),
                next.aside ? "" : std::to_string(++numbered_));
  }

  const std::vector<step_ptr>& all() const {
    return kind<steps::sequence>().steps;
  }

  sequence_state state_;
  std::size_t numbered_ = 0;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::sequence&) {
  return spawn_as<sequence_actor>(system, std::move(setup));
}

} // namespace troupe::core
