#pragma once

#include <memory>

#include "providers/io/event_loop.hpp"

namespace troupe::core::io {

/// The threads behind `loop::offload`. There are as many as there are cores
/// while work computes, and as many more as it takes while work blocks. Idle
/// ones end after a second.
class workers {
public:
  struct job {
    job(std::function<void(std::stop_token)> given, std::function<void()> then)
        : work(std::move(given)),
          done(new std::function<void()>{std::move(then)}) {}
    ~job() { take_done(); }

    /// Null if it has been withdrawn, or has ended.
    std::unique_ptr<std::function<void()>> take_done() {
      return std::unique_ptr<std::function<void()>>{done.exchange(nullptr)};
    }

    std::function<void(std::stop_token)> work;
    std::atomic<std::function<void()>*> done;
    std::stop_source stop;
  };

  explicit workers(event_loop& owner);

  /// These three only on the loop's thread. One `wake` follows a batch of
  /// `add`: it wakes one thread, and each wakes the next.
  void add(std::shared_ptr<job> next);
  void wake();
  void stop_growing();

  /// Gives the work that is left 2 s. What still runs then is left to itself,
  /// and its `done` is dropped.
  void finish();

private:
  struct shared;

  void grow_if_blocked();

  event_loop& loop_;
  std::shared_ptr<shared> shared_;
  std::unique_ptr<timer> review_;
  bool has_news_ = false;
  bool may_review_ = true;
  int reviews_without_growth_ = 0;
};

} // namespace troupe::core::io
