// The actor of the `approve` step.

#include <fmt/format.h>

#include "actors/base/step_actor.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view approved = "approved";

/// Waits for a person's yes, and passes the previous output on.
class approve_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    const auto& approve = kind<steps::approve>();
    if (approve.automatic || checkpoints().lookup(approved))
      return finish(step_outcome::of(context().previous));
    request_approval(
        {.subject = approve.description.render(context(), warnings())},
        [this](decision given) { on_decision(given); });
  }

  void on_decision(decision given) {
    if (given == decision::yes) {
      checkpoints().record(approved, share(true));
      return finish(step_outcome::of(context().previous));
    }
    fail_step({.message = given == decision::no
                              ? "approval was refused"
                              : "it needs approval and there is nobody to ask: "
                                "run it in a terminal, or pass --yes"});
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::approve&) {
  return spawn_as<approve_actor>(system, std::move(setup));
}

} // namespace troupe::core
