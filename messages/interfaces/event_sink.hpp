#pragma once

#include <functional>

#include "messages/values/event.hpp"

namespace troupe::core {

/// Where a run's events go. Any thread may call it, and no method blocks.
class event_sink {
public:
  virtual ~event_sink() = default;

  virtual void publish(event happened) = 0;

  /// True while a reader that may lose nothing is too far behind. No step
  /// starts meanwhile, which is what bounds the queue.
  virtual bool lagging() const = 0;

  /// Runs `then` once all that was published so far has been read.
  virtual void when_caught_up(std::function<void()> then) = 0;

  /// Runs `then` once all that was published so far is in the journal, and
  /// never if the journal cannot take it.
  virtual void when_stored(std::function<void()> then) = 0;
};

} // namespace troupe::core
