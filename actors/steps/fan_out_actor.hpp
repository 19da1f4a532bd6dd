#pragma once

#include "actors/steps/best_branch.hpp"
#include "actors/steps/branch_failures.hpp"
#include "actors/steps/branch_outputs.hpp"
#include "actors/steps/private_workspaces_actor.hpp"
#include "actors/steps/results_writer.hpp"

namespace troupe::core {

/// The base of the `parallel` and `loop` steps. It starts branches through a
/// window of limited width, and keeps their results in written order, whichever
/// ends first.
class fan_out_actor : public private_workspaces_actor {
public:
  using private_workspaces_actor::private_workspaces_actor;

protected:
  struct shape {
    std::size_t count = 0;
    bool is_sequential = false;
    /// The step's output is the branches' outputs, joined by this.
    std::string_view separator;
    std::string_view list_variable; ///< It gets the outputs as a list.
    /// The files that gave the items, which `results` may not replace.
    std::vector<std::filesystem::path> inputs;
    /// Needed only if the branches' contexts differ.
    context_source context_of;
  };

  void fan_out(shape wanted);

  /// Returns the branch to start next, or nothing if none is ready.
  virtual std::optional<std::size_t> next_branch() { return started_; }

  /// An override must call `start_step_of` or `skip_branch`.
  virtual void start_branch(std::size_t index) = 0;
  void start_step_of(std::size_t index, const step& child, step_context given,
                     std::string_view segment);
  void skip_branch(std::size_t index, std::string why);

  /// What a branch's record calls its item.
  virtual shared_value item_of(std::size_t index) const = 0;

  /// Takes the outcome of each branch that has ended, unless it ends the step.
  /// An override must call `continue_fan_out`, at once or later.
  virtual void take_branch(std::size_t index, step_outcome& outcome) = 0;

  /// If `wants_more` is false, no more branches are started.
  void continue_fan_out(bool wants_more);

  /// Adds the branches' variables or history to the outcome of the whole step.
  virtual void complete(step_outcome& whole) = 0;

private:
  const steps::fan_out& together() const { return *together_; }

  result<std::size_t> width() const;
  void on_child(std::size_t slot, step_outcome outcome) final;
  bool ends_the_step(const step_outcome& of_branch) const {
    return of_branch.state == status::failed &&
           together().on_failure == steps::on_failure::stop;
  }
  void end_branch(std::size_t slot, step_outcome outcome);
  void open_results();
  void count_branch(std::size_t index, const step_outcome& outcome,
                    bool is_restored);
  void on_branch(std::size_t index, step_outcome outcome);
  void fill_window();
  void start_or_restore(std::size_t index);
  void conclude();
  void join();
  void finish_with(step_output output);

  const steps::fan_out* together_ = nullptr;
  shape shape_;
  std::size_t started_ = 0;
  std::size_t running_ = 0;
  std::size_t ended_ = 0;
  std::size_t failed_or_skipped_ = 0;
  std::size_t width_ = 0;
  bool has_yielded_ = false;
  bool is_held_by_results_ = false;
  bool has_a_parked_branch_ = false;
  best_branch best_;
  branch_outputs outputs_;
  branch_failures failures_;
  std::unique_ptr<results_writer> results_;
};

} // namespace troupe::core
