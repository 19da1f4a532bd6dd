#pragma once

// The only code that leans on the internals of CAF's scheduler. It overrides an
// actor's `resume` and `enqueue` and stands in for a worker, and the signatures
// of all three differ in 0.17, in 1.1 and on CAF's main branch.

#include <algorithm>
#include <memory>
#include <thread>

#include "messages/protocols/caf_version.hpp"
#include "messages/protocols/turn_queue.hpp"

namespace troupe::core::compat {

/// The most messages that a `fair_actor` handles before it yields its thread.
/// By default CAF lets an actor run until its mailbox is empty, which in a wide
/// run is seldom. CAF's own setting, `max-throughput`, covers a whole actor
/// system, so troupe cannot use it on a system that it borrows.
inline constexpr std::size_t messages_per_slice = 64;

/// The same limit while other actors wait in the actor's `turn_queue`. A
/// host's message waits for a slice or two, so this limit sets that wait. The
/// benchmark case is `host_latency`.
inline constexpr std::size_t messages_per_crowded_slice = 12;

/// Whether `time_slice::post` defers waking its receiver. A receiver that is
/// woken at once takes the sender's core for each message of a burst, and CAF
/// has no public way to enqueue a message without waking its receiver.
///
/// `false` turns deferring off. The benchmark case is `reads`, which deferring
/// makes 9% faster.
inline constexpr bool defers_wake_ups = true;

#if CAF_MAJOR_VERSION < 1

using worker = caf::execution_unit;
using enqueue_result = void;

inline std::size_t worker_count(caf::actor_system& system) {
  return system.scheduler().num_workers();
}

/// Schedules an actor that a message has woken, through `on` if there is one.
inline void wake(caf::actor_system& home, caf::resumable* woken,
                 worker* on = nullptr) {
  if (on != nullptr)
    on->exec_later(woken);
  else
    home.scheduler().enqueue(woken);
}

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
};

#else

using worker = caf::scheduler;
using enqueue_result = bool;

inline std::size_t worker_count(caf::actor_system& system) {
  return caf::get_or(
      system.config(), "caf.scheduler.max-threads",
      std::size_t{std::max(std::thread::hardware_concurrency(), 4U)});
}

inline void wake(caf::actor_system& home, caf::resumable* woken,
                 worker* on = nullptr) {
  if (on != nullptr)
    on->delay(woken);
  else
    home.scheduler().schedule(woken);
}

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

/// While this lives, each `fair_actor` that the thread spawns takes its turns
/// from `turns`, if that is set. An actor's children inherit its queue.
class turn_scope {
public:
  explicit turn_scope(const std::shared_ptr<turn_queue>& turns)
      : outer_(std::exchange(innermost, &turns)) {}
  turn_scope(const turn_scope&) = delete;
  turn_scope& operator=(const turn_scope&) = delete;
  ~turn_scope() { innermost = outer_; }

  static std::shared_ptr<turn_queue> current() {
    return innermost != nullptr ? *innermost : nullptr;
  }

private:
  static inline thread_local const std::shared_ptr<turn_queue>* innermost =
      nullptr;

  const std::shared_ptr<turn_queue>* outer_;
};

/// The base of troupe's actors. It yields its thread after `messages_per_slice`
/// messages, whatever the host has set, and runs each stretch in a
/// `time_slice`.
///
/// CAF has no priorities between actors, so a host's actor waits behind every
/// actor that was ready before it. With a `turn_queue`, a woken actor therefore
/// reaches CAF's scheduler only when it has a turn. Its messages go straight to
/// its mailbox all the same, so their order is kept.
template <class Handle>
class fair_actor : public Handle::base, turn_queue::member {
public:
  explicit fair_actor(caf::actor_config& config) : Handle::base(config) {}

  using Handle::base::enqueue;

  enqueue_result enqueue(caf::mailbox_element_ptr element,
                         worker* on) override {
    turn_seeker seeker{*this, on};
    return Handle::base::enqueue(std::move(element), turns_ ? &seeker : on);
  }

  caf::resumable::resume_result resume(worker* on,
                                       std::size_t most_messages) override {
    if (!turns_)
      return run_slice(on, most_messages);
    if (turns_->has_waiters())
      most_messages = std::min(most_messages, messages_per_crowded_slice);
    // An actor that CAF launches has no turn for its first slice. The flag is
    // taken now, since another thread may wake the actor as the slice ends.
    const bool had_turn = std::exchange(has_turn_, false);
    auto next = run_slice(on, most_messages);
    if (next == caf::resumable::resume_later) {
      if (had_turn && !turns_->has_waiters()) {
        has_turn_ = true;
        return next;
      }
      // The worker will drop its reference, so the queue needs one.
      intrusive_ptr_add_ref(this->ctrl());
      turns_->wait(*this);
      next = caf::resumable::awaiting_message;
    }
    if (had_turn)
      turns_->end_turn();
    return next;
  }

private:
  class turn_seeker final : public wake_up_interceptor {
  public:
    turn_seeker(fair_actor& seeking, worker* on) : seeking_(seeking), on_(on) {}

    void delay(caf::resumable* woken) override {
      if (!seeking_.turns_->take_or_wait(seeking_))
        return;
      seeking_.has_turn_ = true;
      wake(seeking_.home_system(), woken, on_);
    }

  private:
    fair_actor& seeking_;
    worker* on_;
  };

  void take_turn() final {
    has_turn_ = true;
    wake(this->home_system(), this);
  }

  caf::resumable::resume_result run_slice(worker* on,
                                          std::size_t most_messages) {
    most_messages = std::min(most_messages, messages_per_slice);
    const turn_scope inherited{turns_};
    if constexpr (defers_wake_ups) {
      time_slice slice{this->home_system()};
      return Handle::base::resume(on, most_messages);
    } else {
      return Handle::base::resume(on, most_messages);
    }
  }

  const std::shared_ptr<turn_queue> turns_ = turn_scope::current();
  bool has_turn_ = false;
};

} // namespace troupe::core::compat
