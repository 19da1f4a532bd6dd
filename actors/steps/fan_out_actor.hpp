#pragma once

#include "actors/steps/private_workspaces_actor.hpp"

namespace troupe::core {

/// The base of the `parallel` and `loop` steps. It starts branches through a
/// window of limited width, and keeps their results in written order, whichever
/// ends first.
class fan_out_actor : public private_workspaces_actor {
public:
  using private_workspaces_actor::private_workspaces_actor;

protected:
  /// Runs `count` branches. The step's output is their outputs joined by
  /// `separator`, and `list_variable` gets them as a list.
  void fan_out(std::size_t count, const steps::fan_out& together,
               std::optional<std::size_t> fixed_width,
               std::string_view separator, std::string_view list_variable);

  /// An override must call `start_step_of`.
  virtual void start_branch(std::size_t index) = 0;
  void start_step_of(std::size_t index, const step& child, step_context given,
                     std::string_view segment);

  /// Takes each outcome that is not a failure. An override must call
  /// `continue_fan_out`, at once or later.
  virtual void take_branch(std::size_t index, step_outcome& outcome) = 0;

  /// If `wants_more` is false, no more branches are started.
  void continue_fan_out(bool wants_more);

  /// Adds the branches' variables or history to the outcome of the whole step.
  virtual void complete(step_outcome& whole) = 0;

private:
  void on_child(std::size_t slot, step_outcome outcome) final;
  void on_branch(std::size_t slot, step_outcome outcome);
  void fill_window();
  void join();
  void finish_with(step_output output);
  step_outcome failures_listed() const;

  std::size_t count_ = 0;
  std::size_t started_ = 0;
  std::size_t running_ = 0;
  std::size_t ended_ = 0;
  std::size_t failed_or_skipped_ = 0;
  std::size_t width_ = 0;
  bool has_yielded_ = false;
  bool finish_on_failure_ = false;
  bool is_private_ = false;
  std::string_view separator_;
  std::string_view list_variable_;
  std::vector<std::pair<shared_value, shared_value>> texts_and_data_;
  std::map<std::size_t, std::string> first_failures_;
  std::size_t failures_ = 0;
};

} // namespace troupe::core
