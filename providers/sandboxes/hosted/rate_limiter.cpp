#include "providers/sandboxes/hosted/rate_limiter.hpp"

#include <algorithm>
#include <condition_variable>
#include <random>

namespace troupe::core::hosted {
namespace {

using namespace std::chrono_literals;

constexpr auto patience_with_throttling = 2min;

moment present() {
  return std::chrono::steady_clock::now();
}

/// Uneven, so that those who failed together do not return together.
std::chrono::milliseconds delay_after(int tries) {
  const int longest = 100 << std::min(tries, 5);
  std::random_device entropy;
  return std::chrono::milliseconds{
      std::uniform_int_distribution{longest / 2, longest}(entropy)};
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

bool backoff::allows_another(const api_error& why) {
  const bool throttled = why.is == api_error_kind::throttled;
  if (!throttled && why.is != api_error_kind::unreached &&
      why.is != api_error_kind::unsure)
    return false;
  const auto now = present();
  auto& since = throttled ? throttled_since_ : failing_since_;
  since = since.value_or(now);
  const auto delay = delay_after(tries_++);
  if (!throttled)
    // One request that timed out may have used up all of the time.
    return (tries_ < 3 || now - *since < patience_) && pause_for(delay, stop_);
  const auto then = now + std::max(why.retry_after.value_or(0ms), delay);
  if (then - *since > patience_with_throttling)
    return false;
  limiter_.hold_until(then);
  return true;
}

outcome<bool> poll_until(const std::function<outcome<bool>()>& is_so,
                         std::chrono::milliseconds limit,
                         const std::stop_token& stop) {
  const auto deadline = present() + limit;
  for (auto delay = 25ms;; delay = std::min(delay * 2, 1000ms)) {
    auto answer = is_so();
    if (answer.value_or(true) || present() >= deadline)
      return answer;
    if (!pause_for(delay, stop))
      return api_failure(api_error_kind::stopped, "cancelled");
  }
}

} // namespace troupe::core::hosted
