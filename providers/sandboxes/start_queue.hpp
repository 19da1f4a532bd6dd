#pragma once

#include <deque>

#include "providers/io/event_loop.hpp"

namespace troupe::core {

/// Limits how many sandboxes are starting at once. A container engine that is
/// asked for hundreds together times out on all of them, and sshd drops logins.
/// Only the I/O thread may use the queue or drop a turn.
class start_queue : public std::enable_shared_from_this<start_queue> {
public:
  using turn = std::shared_ptr<void>;

  explicit start_queue(std::size_t at_once) : free_(at_once) {}

  /// Calls `start` when its turn comes. The next may start once `start`'s
  /// argument has been dropped.
  void enter(io::event_loop& loop, std::function<void(turn)> start) {
    waiting_.push_back(std::move(start));
    start_next(loop);
  }

private:
  void start_next(io::event_loop& loop) {
    if (free_ == 0 || waiting_.empty())
      return;
    --free_;
    const auto start = std::move(waiting_.front());
    waiting_.pop_front();
    start({this, [self = shared_from_this(), &loop](void*) {
             ++self->free_;
             loop.post([self, &loop] { self->start_next(loop); });
           }});
  }

  std::size_t free_;
  std::deque<std::function<void(turn)>> waiting_;
};

/// The queues that all the runs of one engine share.
struct start_queues {
  using queue = std::shared_ptr<start_queue>;

  queue processes = std::make_shared<start_queue>(8);
  queue containers = std::make_shared<start_queue>(
      std::clamp(std::thread::hardware_concurrency(), 12U, 32U));
  /// sshd's `MaxStartups` begins to refuse at 10.
  queue connections = std::make_shared<start_queue>(8);
  /// A pod's start is mostly a wait for the cluster.
  queue pods = std::make_shared<start_queue>(32);
};

} // namespace troupe::core
