#pragma once

#include <atomic>
#include <memory>
#include <utility>

namespace troupe::io {

/// A queue from any number of threads to one, with no lock, so that an actor
/// may push to it.
template <class T>
class handoff {
public:
  handoff() = default;
  handoff(const handoff&) = delete;
  handoff& operator=(const handoff&) = delete;
  ~handoff() {
    drain([](T&) {});
  }

  /// True if the queue was empty: only then does its reader need waking.
  bool push(T item) {
    auto* added = new node{std::move(item)};
    auto* before = newest_.load();
    do
      added->next = before;
    while (!newest_.compare_exchange_weak(before, added));
    return before == nullptr;
  }

  /// Takes everything that is there, oldest first.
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

} // namespace troupe::io
