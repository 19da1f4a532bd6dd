#include "providers/sandboxes/hosted/rate_limiter.hpp"

#include <algorithm>
#include <condition_variable>

namespace troupe::core::hosted {
namespace {

moment present() {
  return std::chrono::steady_clock::now();
}

bool pause_until(moment then, const std::stop_token& stop) {
  std::mutex unshared;
  std::unique_lock lock{unshared};
  std::condition_variable_any{}.wait_until(lock, stop, then,
                                           [] { return false; });
  return !stop.stop_requested();
}

} // namespace

bool pause_for(std::chrono::milliseconds delay, const std::stop_token& stop) {
  return pause_until(present() + delay, stop);
}

bool rate_limiter::await_turn(const std::stop_token& stop) {
  while (const auto later = claim_turn(present()))
    if (!pause_until(*later, stop))
      break;
  return !stop.stop_requested();
}

std::optional<moment> rate_limiter::claim_turn(moment now) {
  const std::scoped_lock lock{guard_};
  if (now < held_)
    return held_;
  if (limit_.per_second <= 0)
    return std::nullopt;
  const auto spacing = std::chrono::duration_cast<moment::duration>(
      std::chrono::duration<double>{1 / limit_.per_second});
  if (const auto free = drained_ - spacing * (limit_.burst - 1); now < free)
    return free;
  drained_ = std::max(drained_, now) + spacing;
  return std::nullopt;
}

void rate_limiter::hold_until(moment then) {
  const std::scoped_lock lock{guard_};
  held_ = std::max(held_, then);
}

} // namespace troupe::core::hosted
