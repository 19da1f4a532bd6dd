#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>

#include "messages/text/exception_text.hpp"
#include "messages/values/result.hpp"

namespace troupe::core {

/// Cancels a request. The request's callback may still run if it was about to.
using cancellation = std::function<void()>;

/// Gives actors timers, a clock and threads for blocking work. No method blocks
/// or takes a lock, and callbacks run on another thread.
class executor {
public:
  virtual ~executor() = default;

  /// Calls `then` after `delay`.
  virtual cancellation after(std::chrono::milliseconds delay,
                             std::function<void()> then) = 0;

  /// Runs blocking or long work away from the scheduler's threads, and then
  /// calls `done`, even if the work threw. Cancelling requests a stop on the
  /// work's token and drops `done`. Work that ignores its token may outlive the
  /// actor system, so only `done` may hold an actor.
  virtual cancellation offload(std::function<void(std::stop_token)> work,
                               std::function<void()> done) = 0;

  /// Like `offload`, for work that returns a value. If the work throws, `done`
  /// gets an error with the exception's text.
  template <class T, class Work>
  cancellation compute(Work work, std::function<void(result<T>)> done) {
    const auto outcome = std::make_shared<std::optional<result<T>>>();
    return offload(
        [outcome, work = std::move(work)](std::stop_token stop) mutable {
          try {
            outcome->emplace(tl::in_place, work(std::move(stop)));
          } catch (...) {
            outcome->emplace(fail(text_of(std::current_exception())));
          }
        },
        [outcome, done = std::move(done)] {
          done(std::move(outcome->value()));
        });
  }

  virtual std::chrono::steady_clock::time_point now() const = 0;
};

} // namespace troupe::core
