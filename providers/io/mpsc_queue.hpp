#pragma once

#include <atomic>
#include <deque>
#include <memory>
#include <utility>

namespace troupe::core::io {

/// A lock-free queue with many producers and one consumer. An actor may push to
/// it.
template <class T>
class mpsc_queue {
public:
  mpsc_queue() = default;
  mpsc_queue(const mpsc_queue&) = delete;
  mpsc_queue& operator=(const mpsc_queue&) = delete;
  ~mpsc_queue() {
    drain([](T&) {});
  }

  /// Returns true if the queue was empty. Only then does the consumer need
  /// waking.
  bool push(T item) {
    auto* added = new node{std::move(item)};
    auto* before = newest_.load();
    do
      added->next = before;
    while (!newest_.compare_exchange_weak(before, added));
    return before == nullptr;
  }

  /// Passes everything in the queue to `take`, oldest first.
  template <class Take>
  void drain(Take take) {
    node* oldest = nullptr;
    for (auto* rest = newest_.exchange(nullptr); rest != nullptr;)
      oldest = std::exchange(rest, std::exchange(rest->next, oldest));
    while (oldest != nullptr) {
      const std::unique_ptr<node> taken{std::exchange(oldest, oldest->next)};
      take(taken->item);
    }
  }

private:
  struct node {
    T item;
    node* next = nullptr;
  };

  std::atomic<node*> newest_ = nullptr;
};

/// An `mpsc_queue` whose consumer can sleep until an item arrives.
template <class T>
class inbox {
public:
  void push(T item) {
    if (queue_.push(std::move(item))) {
      ++arrivals_;
      arrivals_.notify_one();
    }
  }

  T take() {
    while (taken_.empty()) {
      const auto seen = arrivals_.load();
      queue_.drain([this](T& item) { taken_.push_back(std::move(item)); });
      if (taken_.empty())
        arrivals_.wait(seen);
    }
    auto first = std::move(taken_.front());
    taken_.pop_front();
    return first;
  }

private:
  mpsc_queue<T> queue_;
  std::atomic<std::uint32_t> arrivals_ = 0;
  std::deque<T> taken_;
};

} // namespace troupe::core::io
