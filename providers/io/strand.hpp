#pragma once

#include "providers/io/event_loop.hpp"

namespace troupe::core::io {

/// Runs one object's work in order on the pool. It has a thread only while
/// there is work, so a thousand objects that wait cost none.
///
/// Other threads `post` short updates of the object's state. The object's own
/// stages, which may block, wait for that state with `when` or `block_until`.
class strand : public std::enable_shared_from_this<strand> {
public:
  using condition = std::function<bool()>;

  explicit strand(event_loop& loop) : loop_(loop) {}

  /// Any thread may call this, an actor's too. `update` must not block or
  /// throw. After `close` it is dropped.
  void post(std::function<void()> update) {
    const bool was_idle = pending_++ == 0;
    updates_.push(std::move(update));
    if (was_idle)
      loop_.offload(
          [self = shared_from_this()](const std::stop_token&) { self->run(); },
          [] {});
  }

  // Only updates and stages may call the rest.

  /// Makes `stage` the next one, to run as soon as `is_due`. It must not throw.
  void when(condition is_due, std::function<void()> stage) {
    is_due_ = std::move(is_due);
    next_ = std::move(stage);
  }

  /// Keeps the thread, so it suits only a wait that is short.
  void block_until(const condition& is_done) {
    for (; !is_done(); --pending_)
      updates_.take()();
  }

  /// Lets the object go: no further update or stage will run.
  void close() { is_closed_ = true; }

private:
  void run() {
    do {
      if (const auto update = updates_.take(); !is_closed_)
        update();
      while (!is_closed_ && next_ && is_due_())
        std::exchange(next_, nullptr)();
    } while (--pending_ > 0);
  }

  event_loop& loop_;
  inbox<std::function<void()>> updates_;
  std::atomic<std::size_t> pending_ = 0;
  condition is_due_;
  std::function<void()> next_;
  bool is_closed_ = false;
};

} // namespace troupe::core::io
