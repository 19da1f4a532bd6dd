#include "actors/base/step_actor.hpp"

namespace troupe::core {
namespace {

/// Runs the `then` or the `else` steps. An empty arm passes the previous output
/// on.
class if_else_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    evaluate(kind<steps::when>().test, context(), "condition",
             [this](const result<bool>& holds) {
               holds ? take(*holds) : fail_step(holds.error());
             });
  }

  void take(bool holds) {
    const auto& when = kind<steps::when>();
    start_child(0, holds ? *when.then : *when.otherwise, context(),
                holds ? "then" : "else");
  }

  void on_child(std::size_t, step_outcome outcome) override {
    finish(std::move(outcome));
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::when&) {
  return spawn_as<if_else_actor>(system, std::move(setup));
}

} // namespace troupe::core
