#include "actors/base/step_actor.hpp"

namespace troupe::core {
namespace {

/// Calls a function of the application's. The function's value is the step's
/// output.
class function_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  void begin() override {
    call_user_function(kind<steps::function>().call, context(),
                       std::string{checkpoint_names::result},
                       [this](const result<shared_value>& given) {
                         given ? finish(step_outcome::of(output_of(*given)))
                               : fail_step(given.error());
                       });
  }

  step_output output_of(const shared_value& given) const {
    if (given->is_null())
      return context().previous;
    return {given->is_string() ? given : share(to_json(*given)), given};
  }
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::function&) {
  return spawn_as<function_actor>(system, std::move(setup));
}

} // namespace troupe::core
