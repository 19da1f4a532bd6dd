#pragma once

// Timeouts as `epoll_wait` takes them: milliseconds, or -1 for none.

#include <algorithm>
#include <chrono>

namespace troupe::core::guest {

inline int milliseconds_until(std::chrono::steady_clock::time_point deadline) {
  const auto left = std::chrono::ceil<std::chrono::milliseconds>(
      deadline - std::chrono::steady_clock::now());
  return static_cast<int>(std::clamp<long>(left.count(), 0, 1'000'000'000));
}

inline int sooner(int one, int other) {
  return one < 0 || other < 0 ? std::max(one, other) : std::min(one, other);
}

} // namespace troupe::core::guest
