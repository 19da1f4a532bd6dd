#pragma once

// The only code that leans on the internals of CAF's scheduler. It overrides
// `resumable::resume` and stands in for a worker, and the signatures of both
// differ in 0.17, in 1.1 and on CAF's main branch. Each of the two uses has a
// constant below that turns it off, so that its worth can be measured.

#include <algorithm>

#include "messages/protocols/caf_version.hpp"

namespace troupe::core::compat {

/// The most messages that a `fair_actor` handles before it yields its thread.
/// By default CAF lets an actor run until its mailbox is empty, which in a wide
/// run is seldom. CAF's own setting, `max-throughput`, covers a whole actor
/// system, so troupe cannot use it on a system that it borrows.
///
/// `SIZE_MAX` turns yielding off. The benchmark case is `host_latency`, whose
/// median wait is then 4 to 6 times as long.
inline constexpr std::size_t messages_per_slice = 64;

/// Whether `time_slice::post` defers waking its receiver. A receiver that is
/// woken at once takes the sender's core for each message of a burst, and CAF
/// has no public way to enqueue a message without waking its receiver.
///
/// `false` turns deferring off. The benchmark case is `reads`, which deferring
/// makes 9% faster.
inline constexpr bool defers_wake_ups = true;

#if CAF_MAJOR_VERSION < 1

using worker = caf::execution_unit;

/// Stands in for a worker while a message is enqueued. If the message wakes its
/// receiver, `delay` is given the receiver and must pass it to `wake`.
class wake_up_interceptor : public worker {
public:
  virtual void delay(caf::resumable* woken) = 0;
  void exec_later(caf::resumable* woken) final { delay(woken); }

protected:
  template <class Handle, class Message>
  void enqueue(const Handle& to, Message message) {
    to->eq_impl(caf::make_message_id(), nullptr, this, std::move(message));
  }

  static void wake(caf::actor_system& home, caf::resumable* woken) {
    home.scheduler().enqueue(woken);
  }
};

#else

using worker = caf::scheduler;

class wake_up_interceptor : public worker {
public:
  void schedule(caf::resumable* woken) final { delay(woken); }
  void start() final {}
  void stop() final {}

protected:
  template <class Handle, class Message>
  void enqueue(const Handle& to, Message message) {
    caf::actor_cast<caf::abstract_actor*>(to)->enqueue(
        caf::make_mailbox_element(nullptr, caf::make_message_id(),
                                  std::move(message)),
        this);
  }

  static void wake(caf::actor_system& home, caf::resumable* woken) {
    home.scheduler().schedule(woken);
  }
};

#endif

/// One uninterrupted stretch of an actor's work on the current thread.
class time_slice final : wake_up_interceptor {
public:
  explicit time_slice(caf::actor_system& home) : home_(home) { current = this; }
  time_slice(const time_slice&) = delete;
  time_slice& operator=(const time_slice&) = delete;

  ~time_slice() override {
    current = nullptr;
    delay(nullptr);
  }

  /// Sends a message that is likely to be part of a burst. The message is in
  /// the mailbox at once, but a sleeping receiver is woken only when the slice
  /// ends, or posts to another sleeping receiver.
  template <class Handle, class Message>
  static void post(const Handle& to, Message message) {
    if (current != nullptr && to)
      current->enqueue(to, std::move(message));
    else
      compat::post(to, std::move(message));
  }

private:
  void delay(caf::resumable* woken) override {
    if (auto* earlier = std::exchange(deferred_, woken))
      wake(home_, earlier);
  }

  static inline thread_local time_slice* current = nullptr;

  caf::actor_system& home_;
  caf::resumable* deferred_ = nullptr;
};

/// The base of troupe's actors. It yields its thread after `messages_per_slice`
/// messages, whatever the host has set, and runs each stretch in a
/// `time_slice`.
template <class Handle>
class fair_actor : public Handle::base {
public:
  explicit fair_actor(caf::actor_config& config) : Handle::base(config) {}

  caf::resumable::resume_result resume(worker* on,
                                       std::size_t most_messages) override {
    most_messages = std::min(most_messages, messages_per_slice);
    if constexpr (defers_wake_ups) {
      time_slice slice{this->home_system()};
      return Handle::base::resume(on, most_messages);
    } else {
      return Handle::base::resume(on, most_messages);
    }
  }
};

} // namespace troupe::core::compat
