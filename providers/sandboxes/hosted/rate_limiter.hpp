#pragma once

// When to send a request, and when to send it again, whatever carries it. All
// of it blocks, and may be used from several threads at once.

#include <chrono>
#include <mutex>
#include <optional>
#include <stop_token>

namespace troupe::core::hosted {

using moment = std::chrono::steady_clock::time_point;

/// False if it was stopped first.
bool pause_for(std::chrono::milliseconds delay, const std::stop_token& stop);

struct rate {
  double per_second = 0; ///< Zero means no limit.
  int burst = 1;
};

/// Holds all who share it to one rate, and makes all wait after a 429.
class rate_limiter {
public:
  explicit rate_limiter(rate limit = {}) : limit_(limit) {}

  /// False if it was stopped first.
  bool await_turn(const std::stop_token& stop);

  /// Takes a turn if one is free at `now`. Else gives when to ask again.
  std::optional<moment> claim_turn(moment now);

  void hold_until(moment then);

private:
  rate limit_;
  std::mutex guard_;
  moment drained_; ///< When the turns taken so far will have been paid for.
  moment held_;
};

} // namespace troupe::core::hosted
