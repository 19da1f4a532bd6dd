#include "providers/store/event_stream.hpp"

#include <algorithm>

#include "providers/io/handoff.hpp"
#include "providers/io/thread.hpp"

namespace troupe {

class event_stream::subscription {
public:
  /// An event, or a marker that acts when its last holder lets go of it.
  struct entry {
    std::shared_ptr<const event> happened;
    std::shared_ptr<void> marker;
  };

  subscription(std::shared_ptr<event_reader> given, when_behind how)
      : reader(std::move(given)), policy(how),
        thread_(io::quiet_thread([this] { run(); })) {}

  void push(entry next) {
    ++backlog;
    if (queue_.push(std::move(next)))
      wake();
  }

  void close() {
    if (!closing_.exchange(true)) {
      wake();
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

  void run() {
    for (;;) {
      const auto seen = wake_ups_.load();
      const bool last = closing_;
      std::size_t batch = 0;
      queue_.drain([&](entry& next) {
        if (next.happened)
          reader->read(*next.happened);
        --backlog;
        ++batch;
      });
      if (const auto lost = dropped.exchange(0); lost > 0)
        reader->missed(lost);
      reader->flush();
      if (last)
        return;
      // A busy stream is read in batches, not with one wake-up for each event.
      if (batch > 0 && !closing_)
        std::this_thread::sleep_for(std::chrono::microseconds{500});
      wake_ups_.wait(seen);
    }
  }

  io::handoff<entry> queue_;
  std::atomic<std::uint32_t> wake_ups_ = 0;
  std::atomic<bool> closing_ = false;
  std::thread thread_;
};

event_stream::event_stream(std::size_t backlog_limit)
    : backlog_limit_(backlog_limit) {}

event_stream::~event_stream() {
  close();
}

void event_stream::subscribe(std::shared_ptr<event_reader> reader,
                             when_behind policy) {
  subscriptions_.push_back(
      std::make_unique<subscription>(std::move(reader), policy));
}

void event_stream::close() {
  for (const auto& each : subscriptions_)
    each->close();
}

void event_stream::publish(event happened) {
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

bool event_stream::lagging() const {
  return std::any_of(subscriptions_.begin(), subscriptions_.end(),
                     [this](const auto& each) {
                       return each->policy == when_behind::hold_the_run &&
                              each->backlog >= backlog_limit_;
                     });
}

void event_stream::when_caught_up(std::function<void()> then) {
  const std::shared_ptr<void> marker{
      nullptr, [then = std::move(then)](void*) { then(); }};
  for (const auto& each : subscriptions_)
    if (each->policy == when_behind::hold_the_run)
      each->push({.marker = marker});
}

} // namespace troupe
