#include "providers/journal/event_bus.hpp"

#include <algorithm>

#include <semaphore.h>

#include "messages/values/overloaded.hpp"
#include "providers/io/mpsc_queue.hpp"
#include "providers/io/thread.hpp"

namespace troupe::core {
namespace {

/// Returns how many small events take as much memory as this one.
std::size_t weight_of(const event& happened) {
  const auto size_of = [](const shared_value& held) {
    return held && held->is_string() ? text_of(held).size() : 0;
  };
  const auto size_of_all = [&](const std::vector<chat_part>& images) {
    std::size_t size = 0;
    for (const auto& image : images)
      size += size_of(image.text);
    return size;
  };
  const auto bytes = std::visit(
      overloaded{
          [&](const events::step_finished& body) {
            return size_of(body.output);
          },
          [&](const events::checkpoint_recorded& body) {
            return size_of(body.content);
          },
          [&](const events::tool_finished& body) {
            return size_of(body.result) + size_of_all(body.images);
          },
          [&](const events::briefed& body) { return size_of_all(body.images); },
          [](const events::model_answered& body) {
            return body.reply ? body.reply->text.size() : 0;
          },
          [](const auto&) { return std::size_t{0}; },
      },
      happened.body);
  return 1 + bytes / 4096;
}

} // namespace

/// A queue and a thread, with the readers that they serve.
class event_bus::subscription {
public:
  /// An item of the queue. It holds an event, or a marker that acts when its
  /// last holder drops it, or a function to call once all earlier events are
  /// flushed.
  struct entry {
    std::shared_ptr<const event> happened;
    std::size_t weight = 0;
    std::shared_ptr<void> marker;
    std::function<void()> after_flush;
  };

  explicit subscription(when_behind how) : policy(how) {
    ::sem_init(&hurry_, 0, 0);
    thread_ = io::quiet_thread([this] { run(); });
  }

  bool wants(const event& happened) const {
    return std::ranges::any_of(
        readers, [&](const auto& each) { return each->wants(happened); });
  }

  /// Tells the readers' thread not to gather a batch, because a caller is
  /// waiting.
  void hurry() { ::sem_post(&hurry_); }

  void push(entry next) {
    backlog += next.weight;
    if (queue_.push(std::move(next)))
      wake();
  }

  void count_a_drop() { ++dropped_; }

  void close() {
    if (!closing_.exchange(true)) {
      wake();
      hurry();
      thread_.join();
    }
  }

  /// These two are settled before the first event.
  std::vector<std::shared_ptr<event_reader>> readers;
  when_behind policy;
  std::atomic<std::size_t> backlog = 0;

private:
  void wake() {
    ++wake_ups_;
    wake_ups_.notify_one();
  }

  /// Pauses, so that a busy stream is read in batches and not with one wake-up
  /// for each event. The pause is short after a small batch, so that a quiet
  /// run's journal stays close behind it.
  void let_a_batch_gather(std::size_t last_batch) {
    timespec until{};
    ::clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_nsec +=
        100'000 * static_cast<long>(std::clamp<std::size_t>(last_batch, 5, 40));
    until.tv_sec += until.tv_nsec / 1'000'000'000;
    until.tv_nsec %= 1'000'000'000;
    ::sem_clockwait(&hurry_, CLOCK_MONOTONIC, &until);
  }

  /// Returns the number of entries that were read.
  std::size_t read_a_batch() {
    std::size_t batch = 0;
    std::size_t weight = 0;
    queue_.drain([&](entry& next) {
      if (next.happened)
        for (const auto& reader : readers)
          if (readers.size() == 1 || reader->wants(*next.happened))
            reader->read(*next.happened);
      if (next.after_flush)
        waiting_.push_back(std::move(next.after_flush));
      // The publishers write to the counter too, so it is updated seldom.
      if (weight += next.weight; weight >= 256 || next.marker.use_count() > 0)
        backlog -= std::exchange(weight, 0);
      ++batch;
    });
    backlog -= weight;
    return batch;
  }

  void flush() {
    const auto lost = dropped_.exchange(0);
    for (const auto& reader : readers) {
      if (lost > 0)
        reader->missed(lost);
      reader->flush();
    }
    if (readers.front()->is_whole())
      for (const auto& then : waiting_)
        then();
    waiting_.clear();
  }

  void run() {
    for (std::uint32_t seen = 0;;) {
      wake_ups_.wait(seen);
      while (::sem_trywait(&hurry_) == 0) {
      }
      seen = wake_ups_.load();
      const bool last = closing_;
      const auto batch = read_a_batch();
      flush();
      if (last)
        return;
      if (batch > 0 && !closing_)
        let_a_batch_gather(batch);
    }
  }

  io::mpsc_queue<entry> queue_;
  std::vector<std::function<void()>> waiting_;
  std::atomic<std::size_t> dropped_ = 0;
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
  const bool is_journal = policy == when_behind::hold_the_calls;
  const auto add_subscription = [this](when_behind how) {
    return subscriptions_.emplace_back(std::make_unique<subscription>(how))
        .get();
  };
  if (!is_journal && !reader->is_quick())
    return add_subscription(policy)->readers.push_back(std::move(reader));
  if (shared_ == nullptr)
    shared_ = add_subscription(when_behind::hold_the_run);
  // The journal comes first, so that its last line is flushed before another
  // reader may wait.
  auto& readers = shared_->readers;
  readers.insert(is_journal ? readers.begin() : readers.end(),
                 std::move(reader));
  if (is_journal)
    shared_->policy = policy;
}

void event_bus::close() {
  for (const auto& each : subscriptions_)
    each->close();
}

void event_bus::publish(event happened) {
  const event* seen = &happened;
  std::shared_ptr<const event> shared;
  for (const auto& each : subscriptions_) {
    if (!each->wants(*seen))
      continue;
    const bool is_lossy = each->policy == when_behind::drop_events;
    if (is_lossy && each->backlog >= backlog_limit_ &&
        !std::holds_alternative<events::warning>(seen->body)) {
      each->count_a_drop();
      continue;
    }
    if (!shared) {
      // NOLINTNEXTLINE(bugprone-use-after-move): this runs at most once.
      shared = std::make_shared<const event>(std::move(happened));
      seen = shared.get();
    }
    each->push({shared, is_lossy ? 1 : weight_of(*seen)});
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
    if (each->policy != when_behind::drop_events) {
      each->push({.marker = marker});
      each->hurry();
    }
}

void event_bus::when_stored(std::function<void()> then) {
  if (shared_ == nullptr || shared_->policy != when_behind::hold_the_calls)
    return then();
  shared_->push({.after_flush = std::move(then)});
  shared_->hurry();
}

} // namespace troupe::core
