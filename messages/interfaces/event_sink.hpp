#pragma once

#include <functional>

#include "messages/values/event.hpp"

namespace troupe::core {

/// Receives a run's events. Any thread may call a sink, and no method blocks.
class event_sink {
public:
  virtual ~event_sink() = default;

  virtual void publish(event happened) = 0;

  /// Returns true while a lossless reader is too far behind. No step starts
  /// meanwhile, which bounds the queue of events.
  virtual bool lagging() const = 0;

  /// Runs `then` once the lossless readers have read every event published so
  /// far.
  virtual void when_caught_up(std::function<void()> then) = 0;

  /// Runs `then` once every event published so far is in the journal. If the
  /// journal cannot be written, `then` never runs.
  virtual void when_stored(std::function<void()> then) = 0;
};

} // namespace troupe::core
