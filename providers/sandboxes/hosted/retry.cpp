#include "providers/sandboxes/hosted/retry.hpp"

#include <algorithm>
#include <random>

namespace troupe::core::hosted {
namespace {

using namespace std::chrono_literals;

constexpr auto patience_with_throttling = 2min;

/// The delay has jitter, so that requests that failed together are not retried
/// together.
std::chrono::milliseconds delay_after(int tries) {
  const int longest = 100 << std::min(tries, 5);
  std::random_device entropy;
  return std::chrono::milliseconds{
      std::uniform_int_distribution{longest / 2, longest}(entropy)};
}

} // namespace

bool backoff::allows_another(const api_error& why) {
  const bool throttled = why.is == api_error_kind::throttled;
  if (!throttled && why.is != api_error_kind::unreached &&
      why.is != api_error_kind::unsure)
    return false;
  const auto now = std::chrono::steady_clock::now();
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
  const auto deadline = std::chrono::steady_clock::now() + limit;
  for (auto delay = 25ms;; delay = std::min(delay * 2, 1000ms)) {
    auto answer = is_so();
    if (answer.value_or(true) || std::chrono::steady_clock::now() >= deadline)
      return answer;
    if (!pause_for(delay, stop))
      return api_failure(api_error_kind::stopped, "cancelled");
  }
}

} // namespace troupe::core::hosted
