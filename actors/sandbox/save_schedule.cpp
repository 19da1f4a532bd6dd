#include "actors/sandbox/save_schedule.hpp"

#include <utility>

namespace troupe::core {

void save_schedule::on_sent(request_id id, const std::string& path) {
  ++calls_;
  running_.insert(id);
  last_path_ = path;
  has_changes_ = true;
  if (is_overtaken_)
    *is_overtaken_ = true;
}

void save_schedule::on_answered(request_id id, time_point now) {
  if (running_.erase(id) > 0)
    last_answer_ = now;
}

/// Past a first allowance, calls are held for a twentieth of the sandbox's time
/// at most, and copies take a fifth.
std::optional<std::chrono::nanoseconds>
save_schedule::wait_for_budget(time_point now) const {
  using namespace std::chrono_literals;
  const auto left =
      began_ + std::max((spent_holding_ - 1s) * 20, (spent_copying_ - 5s) * 5) -
      now;
  return left > 0s ? std::optional{left} : std::nullopt;
}

std::optional<std::chrono::nanoseconds>
save_schedule::idle_wait(time_point now) const {
  if (!has_a_point())
    return std::nullopt;
  return std::max<std::chrono::nanoseconds>(
      last_answer_ + pause - now,
      wait_for_budget(now).value_or(std::chrono::nanoseconds{}));
}

void save_schedule::begin_listing(request_id id, time_point now) {
  holder_ = id;
  holding_since_ = now;
}

save_workspace save_schedule::end_listing(std::vector<tree_entry> listed,
                                          time_point now) {
  const auto id = holder_.value_or(0);
  // No call waits behind an earlier save's copy.
  if (copies_.empty())
    copying_since_ = now;
  else
    release_calls(id, now);
  copies_.insert(id);
  has_changes_ = false;
  is_overtaken_ = std::make_shared<std::atomic<bool>>(false);
  return {std::make_shared<const std::vector<tree_entry>>(std::move(listed)),
          calls_, is_overtaken_};
}

void save_schedule::release_calls(request_id id, time_point now) {
  if (holder_ != id)
    return;
  holder_.reset();
  spent_holding_ += now - holding_since_;
}

bool save_schedule::end_copy(request_id id, time_point now) {
  if (copies_.erase(id) == 0)
    return false;
  release_calls(id, now);
  spent_copying_ += now - std::exchange(copying_since_, now);
  return true;
}

} // namespace troupe::core
