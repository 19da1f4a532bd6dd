#pragma once

#include "actors/steps/private_workspaces_actor.hpp"

namespace troupe::core {

/// What `parallel` and `loop` share: branches started through a window, and
/// results kept in written order whichever ends first.
class fan_out_actor : public private_workspaces_actor {
public:
  using private_workspaces_actor::private_workspaces_actor;

protected:
  /// `list_variable` is where the results are left, beside the joined output.
  void fan_out(std::size_t count, const steps::fan_out& together,
               std::optional<std::size_t> fixed_width,
               std::string_view separator, std::string_view list_variable);

  /// Calls `start_step_of`.
  virtual void start_branch(std::size_t index) = 0;
  void start_step_of(std::size_t index, const step& child, step_context given,
                     std::string_view segment);

  /// Sees each outcome that is not a failure, and calls `go_on`, now or later.
  virtual void take_branch(std::size_t index, step_outcome& outcome) = 0;

  /// False starts no more branches.
  void continue_fan_out(bool wants_more);

  /// Adds what the branches left to the outcome of the whole.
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
