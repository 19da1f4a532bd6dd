#pragma once

#include <chrono>
#include <set>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core {

/// Decides when a workspace on another machine is saved to the host. A save
/// begins with a listing, while no call can be changing the workspace. Calls
/// wait for that listing and for the first mebibyte of the copy, but no longer.
class save_schedule {
public:
  using time_point = std::chrono::steady_clock::time_point;

  /// How long the sandbox must have had no such call to be saved within a step.
  static constexpr std::chrono::milliseconds pause{200};

  save_schedule(std::uint64_t calls_before, time_point now)
      : calls_(calls_before), began_(now) {}

  /// These two follow the calls that can change the workspace.
  void on_sent(request_id id, const std::string& path);
  void on_answered(request_id id, time_point now);

  /// Whether to save before a call of the step at `path`.
  bool is_due_before(const std::string& path, time_point now) const {
    return path != last_path_ && has_a_point() && !wait_for_budget(now);
  }

  /// How long to wait before a save of an idle sandbox, or nothing if there is
  /// none to make.
  std::optional<std::chrono::nanoseconds> idle_wait(time_point now) const;

  void begin_listing(request_id id, time_point now);
  bool is_listing(request_id id) const {
    return holder_ == id && !copies_.contains(id);
  }
  bool holds_calls() const { return holder_.has_value(); }

  /// Returns the call that makes the copy, which must have the listing's id. If
  /// calls are still held then, they are so until `release_calls`.
  save_workspace end_listing(std::vector<tree_entry> listed, time_point now);

  /// Does nothing unless this save is the one that holds them.
  void release_calls(request_id id, time_point now);

  void give_up() {
    holder_.reset();
    has_given_up_ = true;
  }

  /// Returns false if the id is not a copy's.
  bool end_copy(request_id id, time_point now);

private:
  bool has_a_point() const {
    return has_changes_ && running_.empty() && !holder_ && !has_given_up_;
  }
  std::optional<std::chrono::nanoseconds> wait_for_budget(time_point now) const;

  std::uint64_t calls_;
  time_point began_;
  std::set<request_id> running_;
  std::string last_path_;
  time_point last_answer_;
  bool has_changes_ = false;
  bool has_given_up_ = false;
  std::shared_ptr<std::atomic<bool>> is_overtaken_;
  std::optional<request_id> holder_;
  std::set<request_id> copies_;
  time_point holding_since_;
  time_point copying_since_;
  std::chrono::nanoseconds spent_holding_{};
  std::chrono::nanoseconds spent_copying_{};
};

} // namespace troupe::core
