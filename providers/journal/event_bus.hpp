#pragma once

#include <memory>
#include <vector>

#include "messages/interfaces/event_sink.hpp"

namespace troupe::core {

/// Takes a run's events on a thread of its own, where it may block.
class event_reader {
public:
  virtual ~event_reader() = default;

  /// Asked on the publisher's thread, so that the rest cost the reader nothing.
  virtual bool wants(const event&) const { return true; }

  virtual void read(const event& happened) = 0;

  /// Tells a reader that may lose events how many it has just lost.
  virtual void missed(std::size_t) {}

  /// After each batch of events.
  virtual void flush() {}

  /// Whether it has kept all that it was given.
  virtual bool is_whole() const { return true; }
};

enum class when_behind : std::uint8_t {
  hold_the_run, ///< The reader loses nothing.
  /// The same, and `when_stored` waits for it. At most one reader.
  hold_the_calls,
  drop_events, ///< All but warnings.
};

/// One stream of events, and a bounded queue for each of its readers.
class event_bus final : public event_sink {
public:
  explicit event_bus(std::size_t backlog_limit = 16384);
  ~event_bus() override;

  /// Only before the first event.
  void subscribe(std::shared_ptr<event_reader> reader, when_behind policy);

  /// Returns once every reader has read all that was published.
  void close();

  void publish(event happened) override;
  bool lagging() const override;
  void when_caught_up(std::function<void()> then) override;
  void when_stored(std::function<void()> then) override;

private:
  class subscription;

  std::size_t backlog_limit_;
  std::vector<std::unique_ptr<subscription>> subscriptions_;
};

} // namespace troupe::core
