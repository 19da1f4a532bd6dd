#pragma once

#include <chrono>
#include <functional>
#include <string>

#include "messages/values/result.hpp"

namespace troupe::core {

/// Withdraws a request. Its callback may still run if it was about to.
using cancellation = std::function<void()>;

/// The machine that troupe runs on, as actors see it. No method blocks, and
/// callbacks run on another thread.
class host {
public:
  virtual ~host() = default;

  virtual cancellation after(std::chrono::milliseconds delay,
                             std::function<void()> then) = 0;

  /// Runs work that blocks or takes long, away from the actors' threads.
  virtual void offload(std::function<void()> work) = 0;

  virtual std::chrono::steady_clock::time_point now() const = 0;
};

} // namespace troupe::core
