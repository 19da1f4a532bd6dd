#include "actors/base/step_actor.hpp"

namespace troupe::core {
namespace {

/// Runs an included flow with the including flow's variables, and passes the
/// variables that it sets back out.
class include_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    const auto& included = kind<steps::include>();
    if (included.overrides) {
      auto filled = render_all(*included.overrides, context(), warnings());
      for (const auto& entry : filled.items())
        defined_.insert_or_assign(entry.key(), share(std::move(entry.value())));
    }
    bindings own;
    auto given = open_flow(*included.inner, context().variables.with(defined_),
                           input(), warnings(), own, &checkpoints());
    given.feedback = context().feedback;
    defined_.merge(own);
    start_child(0, *included.inner->body, std::move(given));
  }

  shared_value input() const {
    if (const auto& written = kind<steps::include>().input)
      return share(written->render(context(), warnings()));
    const auto& previous = context().previous.text;
    return previous && !text_of(previous).empty()
               ? previous
               : context().variables.find("input");
  }

  void on_child(std::size_t, step_outcome outcome) override {
    outcome.set.merge(defined_);
    outcome.set.erase("input");
    // The included flow has its own agents, and its history began empty, so
    // that history must not replace the outer one.
    outcome.history.reset();
    finish(std::move(outcome));
  }

  bindings defined_;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::include&) {
  return spawn_as<include_actor>(system, std::move(setup));
}

} // namespace troupe::core
