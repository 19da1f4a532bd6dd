#pragma once

// Paces requests to a hosted service, whatever carries them. Everything here
// may block, and may be used from several threads at once.

#include <chrono>
#include <mutex>
#include <optional>
#include <stop_token>

namespace troupe::core::hosted {

using moment = std::chrono::steady_clock::time_point;

/// Sleeps. Returns false if `stop` was requested first.
bool pause_for(std::chrono::milliseconds delay, const std::stop_token& stop);

struct rate {
  double per_second = 0; ///< Zero means no limit.
  int burst = 1;
};

/// Holds all threads that share the limiter to one rate, and makes them all
/// wait after a 429.
class rate_limiter {
public:
  explicit rate_limiter(rate limit = {}) : limit_(limit) {}

  /// Waits for a turn. Returns false if `stop` was requested first.
  bool await_turn(const std::stop_token& stop);

  /// Takes a turn if one is free at `now`. Otherwise returns when to ask again.
  std::optional<moment> claim_turn(moment now);

  void hold_until(moment then);

private:
  rate limit_;
  std::mutex guard_;
  moment drained_; ///< When the turns taken so far will have been paid for.
  moment held_;
};

} // namespace troupe::core::hosted
