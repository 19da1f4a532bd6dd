#include "actors/step_actor.hpp"

namespace troupe::core {
namespace {

/// Takes one of two branches. A missing one passes the previous output on.
class when_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    decide(kind<steps::when>().test, context(), "condition",
           [this](const result<bool>& holds) {
             holds ? take(*holds) : fail_step(holds.error());
           });
  }

  void take(bool holds) {
    const auto& when = kind<steps::when>();
    if (const auto& branch = holds ? when.then : when.otherwise)
      return start_child(0, *branch, context(), holds ? "then" : "else");
    finish(step_outcome::of(context().previous));
  }

  void on_child(std::size_t, step_outcome outcome) override {
    finish(std::move(outcome));
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::when&) {
  return spawn_as<when_actor>(system, std::move(setup));
}

} // namespace troupe::core
