#pragma once

#include <utility>

#include "messages/protocols/caf_version.hpp"

namespace troupe::core {

/// One stretch of an actor's work on this thread.
class time_slice final : compat::go_between {
public:
  explicit time_slice(caf::actor_system& system) : home_(system) {
    current = this;
  }
  time_slice(const time_slice&) = delete;
  time_slice& operator=(const time_slice&) = delete;

  ~time_slice() override {
    current = nullptr;
    delay(nullptr);
  }

  /// For a message that more like it may follow. It is in the mailbox at once,
  /// but a sleeping receiver is woken when the slice ends or wakes another.
  /// Woken at once, it would take the sender's core for each message.
  template <class Handle, class Message>
  static void post(const Handle& to, Message message) {
    if (current != nullptr && to)
      compat::post_through(*current, to, std::move(message));
    else
      compat::post(to, std::move(message));
  }

private:
  void delay(caf::resumable* woken) override {
    if (auto* earlier = std::exchange(held_, woken))
      compat::schedule(home_, earlier);
  }

  static inline thread_local time_slice* current = nullptr;

  caf::actor_system& home_;
  caf::resumable* held_ = nullptr;
};

} // namespace troupe::core
