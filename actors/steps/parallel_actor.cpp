// The actor of the `parallel` step.

#include <queue>

#include <fmt/format.h>

#include "actors/steps/fan_out_actor.hpp"
#include "flows/waste.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view between_branches = "\n---\n";

/// Runs branches concurrently, each with the same context. A branch that
/// depends on others waits for them, and also sees what they left. The
/// branches' variables are merged in written order, and their histories are
/// dropped.
class parallel_actor final : public fan_out_actor {
public:
  using fan_out_actor::fan_out_actor;

private:
  /// A branch's place among the dependencies.
  struct graph_node {
    std::vector<std::size_t> dependents;
    std::size_t awaited = 0;
    /// The variables of the branch and of all that it depends on.
    bindings visible;
    step_output output;
    std::string failed_dependency; ///< It may be the branch itself.
  };

  const steps::parallel& written() const { return kind<steps::parallel>(); }

  void begin() override {
    const auto& dependencies = written().dependencies;
    set_by_branch_.resize(written().branches.size());
    graph_.resize(dependencies.size());
    for (std::size_t index = 0; index < graph_.size(); ++index) {
      graph_[index].awaited = dependencies[index].size();
      for (const auto needed : dependencies[index])
        graph_[needed].dependents.push_back(index);
      if (dependencies[index].empty())
        ready_.push(index);
    }
    if (auto waste = context_waste(written(), context()))
      warnings()(std::move(*waste));
    fan_out({.count = written().branches.size(),
             .separator = between_branches,
             .list_variable = "parallel_outputs"});
  }

  std::optional<std::size_t> next_branch() override {
    if (graph_.empty())
      return fan_out_actor::next_branch();
    if (ready_.empty())
      return std::nullopt;
    const auto first = ready_.top();
    ready_.pop();
    return first;
  }

  void start_branch(std::size_t index) override {
    if (!graph_.empty() && !graph_[index].failed_dependency.empty())
      return skip_branch(index, fmt::format("it depends on '{}', which failed",
                                            graph_[index].failed_dependency));
    start_step_of(index, *written().branches[index],
                  graph_.empty() ? context()
                                 : context_after_dependencies(index),
                  std::to_string(index + 1));
  }

  step_context context_after_dependencies(std::size_t index) {
    const auto& needed = written().dependencies[index];
    auto& visible = graph_[index].visible;
    branch_outputs outputs;
    std::size_t count = 0;
    auto given = context();
    for (const auto other : needed) {
      for (const auto& [name, content] : graph_[other].visible)
        visible.insert_or_assign(name, content);
      if (graph_[other].output.text) {
        given.previous = graph_[other].output;
        outputs.put(count++, given.previous);
      }
    }
    if (count > 1)
      given.previous = outputs.joined(count, between_branches);
    given.variables = given.variables.with(visible);
    return given;
  }

  shared_value item_of(std::size_t index) const override {
    return share(written().branches[index]->label);
  }

  void take_branch(std::size_t index, step_outcome& outcome) override {
    if (!graph_.empty())
      release_dependents(index, outcome);
    set_by_branch_[index] = std::move(outcome.set);
    continue_fan_out(true);
  }

  void release_dependents(std::size_t index, const step_outcome& outcome) {
    auto& ended = graph_[index];
    for (const auto& [name, content] : outcome.set)
      ended.visible.insert_or_assign(name, content);
    if (outcome.state == status::succeeded)
      ended.output = outcome.output;
    if (outcome.state == status::failed)
      ended.failed_dependency = written().branches[index]->name;
    for (const auto other : ended.dependents) {
      if (!ended.failed_dependency.empty())
        graph_[other].failed_dependency = ended.failed_dependency;
      if (--graph_[other].awaited == 0)
        ready_.push(other);
    }
  }

  void complete(step_outcome& whole) override {
    // `merge` keeps existing keys and the last branch must win, so it goes
    // first.
    for (; !set_by_branch_.empty(); set_by_branch_.pop_back())
      whole.set.merge(set_by_branch_.back());
  }

  std::vector<bindings> set_by_branch_;
  std::vector<graph_node> graph_; ///< Empty if no branch depends on another.
  std::priority_queue<std::size_t, std::vector<std::size_t>, std::greater<>>
      ready_;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::parallel&) {
  return spawn_as<parallel_actor>(system, std::move(setup));
}

} // namespace troupe::core
