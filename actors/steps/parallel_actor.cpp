#include "actors/steps/fan_out_actor.hpp"

namespace troupe::core {
namespace {

/// Runs branches concurrently, each with the same context. The branches'
/// variables are merged in written order, and their histories are dropped.
class parallel_actor final : public fan_out_actor {
public:
  using fan_out_actor::fan_out_actor;

private:
  void begin() override {
    const auto& written = kind<steps::parallel>();
    set_by_branch_.resize(written.branches.size());
    fan_out(written.branches.size(), written.together, std::nullopt, "\n---\n",
            "parallel_outputs");
  }

  void start_branch(std::size_t index) override {
    start_step_of(index, *kind<steps::parallel>().branches[index], context(),
                  std::to_string(index + 1));
  }

  void take_branch(std::size_t index, step_outcome& outcome) override {
    set_by_branch_[index] = std::move(outcome.set);
    continue_fan_out(true);
  }

  void complete(step_outcome& whole) override {
    // `merge` keeps existing keys and the last branch must win, so it goes
    // first.
    for (; !set_by_branch_.empty(); set_by_branch_.pop_back())
      whole.set.merge(set_by_branch_.back());
  }

  std::vector<bindings> set_by_branch_;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::parallel&) {
  return spawn_as<parallel_actor>(system, std::move(setup));
}

} // namespace troupe::core
