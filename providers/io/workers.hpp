#pragma once

#include <memory>

#include "providers/io/event_loop.hpp"

namespace troupe::core::io {

/// The thread pool behind `event_loop::offload`. The pool has one thread for
/// each core while its work computes, and grows as far as needed while its work
/// blocks. An idle thread ends after a second.
class workers {
public:
  struct job {
    job(std::function<void(std::stop_token)> given, std::function<void()> then)
        : work(std::move(given)),
          done(new std::function<void()>{std::move(then)}) {}
    ~job() { take_done(); }

    /// Takes the callback. Returns null if the job has been cancelled or has
    /// ended.
    std::unique_ptr<std::function<void()>> take_done() {
      return std::unique_ptr<std::function<void()>>{done.exchange(nullptr)};
    }

    std::function<void(std::stop_token)> work;
    std::atomic<std::function<void()>*> done;
    std::stop_source stop;
  };

  explicit workers(event_loop& owner);

  /// Call these three only on the loop's thread. One `wake` follows each batch
  /// of `add` calls. It wakes one thread, and each thread wakes the next.
  void add(std::shared_ptr<job> next);
  void wake();
  void stop_growing();

  /// Waits up to 2 s for the remaining work. Work that is still running then is
  /// abandoned, and its `done` is dropped.
  void finish();

private:
  struct shared;

  void grow_if_blocked();

  event_loop& loop_;
  std::shared_ptr<shared> shared_;
  std::unique_ptr<timer> review_;
  bool has_new_jobs_ = false;
  bool may_review_ = true;
  int reviews_without_growth_ = 0;
};

} // namespace troupe::core::io
