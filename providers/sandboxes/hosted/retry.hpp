#pragma once

// When a request to a hosted service is sent again: after a 429, a 5xx or a
// network failure. Everything here blocks.

#include <functional>

#include "providers/sandboxes/hosted/api_error.hpp"
#include "providers/sandboxes/hosted/rate_limiter.hpp"

namespace troupe::core::hosted {

/// Decides whether a failed request is tried again, and waits first.
class backoff {
public:
  /// `patience` is how long a failing service is retried. A service that only
  /// throttles gets two minutes.
  backoff(rate_limiter& shared, std::stop_token stop,
          std::chrono::milliseconds patience = std::chrono::seconds{6})
      : limiter_(shared), stop_(std::move(stop)), patience_(patience) {}

  /// The caller must know that the request is safe to repeat after `unsure`.
  bool allows_another(const api_error& why);

private:
  rate_limiter& limiter_;
  std::stop_token stop_;
  std::chrono::milliseconds patience_;
  std::optional<moment> failing_since_;
  std::optional<moment> throttled_since_;
  int tries_ = 0;
};

/// Whether a request may be sent again after the service may have acted on it.
enum class resend : std::uint8_t { harmless, never };

/// Calls `attempt`, which returns an `outcome`, when the limiter allows, and
/// again for as long as that is safe and may help.
template <class Attempt>
auto persist(rate_limiter& shared, const std::stop_token& stop, resend policy,
             Attempt attempt) -> decltype(attempt()) {
  for (backoff waits{shared, stop}; shared.await_turn(stop);) {
    auto got = attempt();
    if (got || (policy == resend::never && met(got, api_error_kind::unsure)) ||
        (!waits.allows_another(got.error()) && !stop.stop_requested()))
      return got;
  }
  return api_failure(api_error_kind::stopped, "cancelled");
}

/// Asks, less and less often, until the answer is yes. Returns false at the
/// limit.
outcome<bool> poll_until(const std::function<outcome<bool>()>& is_so,
                         std::chrono::milliseconds limit,
                         const std::stop_token& stop);

} // namespace troupe::core::hosted
