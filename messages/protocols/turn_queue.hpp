#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace troupe::core {

/// Gives a limited number of turns at once, and keeps the rest waiting in the
/// order of their coming. Any thread may call any method, and none waits for
/// another thread.
class turn_queue {
public:
  /// Something that can wait for a turn. It must outlive its wait.
  class member {
  public:
    virtual ~member() = default;

    /// Starts the turn, on whichever thread found one free.
    virtual void take_turn() = 0;

  private:
    friend turn_queue;
    member* next_ = nullptr;
  };

  explicit turn_queue(std::size_t most_turns) : most_turns_(most_turns) {}

  bool has_waiters() const { return waiting_ != 0; }

  /// Takes a turn at once if one is free and nobody waits. Otherwise `waiter`
  /// joins the queue, and its `take_turn` is called, perhaps before this
  /// returns.
  bool take_or_wait(member& waiter) {
    for (auto taken = taken_.load(); taken < most_turns_ && !has_waiters();)
      if (taken_.compare_exchange_weak(taken, taken + 1))
        return true;
    wait(waiter);
    return false;
  }

  void wait(member& waiter) {
    ++waiting_;
    auto* before = newest_.load();
    do
      waiter.next_ = before;
    while (!newest_.compare_exchange_weak(before, &waiter));
    hand_out();
  }

  void end_turn() {
    --taken_;
    if (has_waiters())
      hand_out();
  }

private:
  /// One thread hands out turns at a time. Another that comes meanwhile only
  /// adds to `calls_`, which makes the first look again.
  void hand_out() {
    if (calls_++ != 0)
      return;
    for (std::size_t seen = 1; seen != 0; seen = calls_ -= seen)
      while (taken_ < most_turns_ && find_oldest()) {
        ++taken_;
        --waiting_;
        std::exchange(oldest_, oldest_->next_)->take_turn();
      }
  }

  bool find_oldest() {
    if (oldest_ == nullptr)
      for (auto* rest = newest_.exchange(nullptr); rest != nullptr;)
        oldest_ = std::exchange(rest, std::exchange(rest->next_, oldest_));
    return oldest_ != nullptr;
  }

  const std::size_t most_turns_;
  std::atomic<std::size_t> taken_ = 0;
  std::atomic<std::size_t> waiting_ = 0;
  std::atomic<std::size_t> calls_ = 0;
  std::atomic<member*> newest_ = nullptr;
  member* oldest_ = nullptr; ///< Only `hand_out` touches this.
};

} // namespace troupe::core
