#include "providers/journal/event_bus.hpp"

#include <algorithm>

#include <semaphore.h>

#include "providers/io/mpsc_queue.hpp"
#include "providers/io/thread.hpp"

namespace troupe::core {

/// One reader, with its queue and its thread.
class event_bus::subscription {
public:
  /// An item of the queue. It holds an event, or a marker that acts when its
  /// last holder drops it, or a function to call once all earlier events are
  /// flushed.
  struct entry {
    std::shared_ptr<const event> happened;
    std::shared_ptr<void> marker;
    std::function<void()> after_flush;
  };

  subscription(std::shared_ptr<event_reader> given, when_behind how)
      : reader(std::move(given)), policy(how) {
    ::sem_init(&hurry_, 0, 0);
    thread_ = io::quiet_thread([this] { run(); });
  }

  /// Tells the reader's thread not to gather a batch, because a caller is
  /// waiting.
  void hurry() { ::sem_post(&hurry_); }

  void push(entry next) {
    ++backlog;
    if (queue_.push(std::move(next)))
      wake();
  }

  void close() {
    if (!closing_.exchange(true)) {
      wake();
      hurry();
      thread_.join();
    }
  }

  const std::shared_ptr<event_reader> reader;
  const when_behind policy;
  std::atomic<std::size_t> backlog = 0;
  std::atomic<std::size_t> dropped = 0;

private:
  void wake() {
    ++wake_ups_;
    wake_ups_.notify_one();
  }

  /// Pauses briefly, so that a busy stream is read in batches and not with one
  /// wake-up for each event.
  void let_a_batch_gather() {
    timespec until{};
    ::clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec += 500'000;
    until.tv_sec += until.tv_nsec / 1'000'000'000;
    until.tv_nsec %= 1'000'000'000;
    ::sem_clockwait(&hurry_, CLOCK_MONOTONIC, &until);
  }

  void run() {
    for (std::vector<std::function<void()>> waiting;;) {
      while (::sem_trywait(&hurry_) == 0) {
      }
      const auto seen = wake_ups_.load();
      const bool last = closing_;
      std::size_t batch = 0;
      queue_.drain([&](entry& next) {
        if (next.happened)
          reader->read(*next.happened);
        if (next.after_flush)
          waiting.push_back(std::move(next.after_flush));
        --backlog;
        ++batch;
      });
      if (const auto lost = dropped.exchange(0); lost > 0)
        reader->missed(lost);
      reader->flush();
      if (reader->is_whole())
        for (const auto& then : waiting)
          then();
      waiting.clear();
      if (last)
        return;
      if (batch > 0 && !closing_)
        let_a_batch_gather();
      wake_ups_.wait(seen);
    }
  }

  io::mpsc_queue<entry> queue_;
  std::atomic<std::uint32_t> wake_ups_ = 0;
  std::atomic<bool> closing_ = false;
  sem_t hurry_{};
  std::thread thread_;
};

event_bus::event_bus(std::size_t backlog_limit)
    : backlog_limit_(backlog_limit) {}

event_bus::~event_bus() {
  close();
}

void event_bus::subscribe(std::shared_ptr<event_reader> reader,
                          when_behind policy) {
  subscriptions_.push_back(
      std::make_unique<subscription>(std::move(reader), policy));
}

void event_bus::close() {
  for (const auto& each : subscriptions_)
    each->close();
}

void event_bus::publish(event happened) {
  const auto shared = std::make_shared<const event>(std::move(happened));
  for (const auto& each : subscriptions_) {
    if (!each->reader->wants(*shared))
      continue;
    if (each->policy == when_behind::drop_events &&
        each->backlog >= backlog_limit_ &&
        !std::holds_alternative<events::warning>(shared->body))
      ++each->dropped;
    else
      each->push({.happened = shared});
  }
}

bool event_bus::lagging() const {
  return std::any_of(subscriptions_.begin(), subscriptions_.end(),
                     [this](const auto& each) {
                       return each->policy != when_behind::drop_events &&
                              each->backlog >= backlog_limit_;
                     });
}

void event_bus::when_caught_up(std::function<void()> then) {
  const std::shared_ptr<void> marker{
      nullptr, [then = std::move(then)](void*) { then(); }};
  for (const auto& each : subscriptions_)
    if (each->policy != when_behind::drop_events)
      each->push({.marker = marker});
}

void event_bus::when_stored(std::function<void()> then) {
  for (const auto& each : subscriptions_)
    if (each->policy == when_behind::hold_the_calls) {
      each->push({.after_flush = std::move(then)});
      return each->hurry();
    }
  then();
}

} // namespace troupe::core
