#include <fmt/format.h>

#include "actors/base/step_actor.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Takes the route that the previous output, or a function, names.
class route_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    const auto& chooser = kind<steps::route>().chooser;
    if (!chooser)
      return take(context().previous.text);
    call_user_function(
        chooser, context(), "route", [this](const result<shared_value>& label) {
          label ? take(share(to_text(**label))) : fail_step(label.error());
        });
  }

  void take(const shared_value& previous) {
    const auto& route = kind<steps::route>();
    const auto choice = lowercase(previous ? trim(text_of(previous)) : "");
    for (const auto& [label, target] : route.routes)
      if (lowercase(trim(label)) == choice)
        return start_child(0, *target, context(), label);
    for (const auto& [label, target] : route.routes)
      if (mentions(choice, label))
        return start_child(0, *target, context(), label);
    if (route.otherwise)
      return start_child(0, *route.otherwise, context(), "default");
    warnings()(fmt::format("no route matches '{}', so none is taken",
                           previous ? excerpt(trim(text_of(previous))) : ""));
    finish(step_outcome::of(context().previous));
  }

  void on_child(std::size_t, step_outcome outcome) override {
    finish(std::move(outcome));
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::route&) {
  return spawn_as<route_actor>(system, std::move(setup));
}

} // namespace troupe::core
