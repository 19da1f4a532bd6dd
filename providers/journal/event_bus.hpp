#pragma once

// Delivers a run's events to the journal, the live view and other readers.

#include <memory>
#include <vector>

#include "messages/interfaces/event_sink.hpp"

namespace troupe::core {

/// Reads a run's events off the scheduler's threads, so it may block.
class event_reader {
public:
  virtual ~event_reader() = default;

  /// Filters events on the publisher's thread, so that unwanted ones cost the
  /// reader nothing. This method must not block or take a lock.
  virtual bool wants(const event&) const { return true; }

  virtual void read(const event& happened) = 0;

  /// Returns true if the reader never waits for anything outside the process
  /// before the run has finished. Such a reader shares the journal's thread,
  /// which costs far less than a queue and a thread of its own.
  virtual bool is_quick() const { return false; }

  /// Tells a lossy reader how many events it has just lost.
  virtual void missed(std::size_t) {}

  /// The bus calls this after each batch of events.
  virtual void flush() {}

  /// Returns whether the reader has stored every event that it was given.
  virtual bool is_whole() const { return true; }
};

/// What the bus does when a reader falls far behind.
enum class when_behind : std::uint8_t {
  hold_the_run, ///< New steps wait, and the reader loses nothing.
  /// Like `hold_the_run`, and `when_stored` also waits for this reader. At most
  /// one reader may use this policy.
  hold_the_calls,
  drop_events, ///< The reader loses events, but never a warning.
};

/// One stream of events, with a bounded queue for each reader. The methods of
/// `event_sink` take no lock, so actors may call them.
class event_bus final : public event_sink {
public:
  /// A large event counts as several towards `backlog_limit`, so the limit also
  /// bounds a queue's memory.
  explicit event_bus(std::size_t backlog_limit = 16384);
  ~event_bus() override;

  /// Adds a reader. Call this only before the first event. A quick reader loses
  /// nothing, whatever its policy.
  void subscribe(std::shared_ptr<event_reader> reader, when_behind policy);

  bool has_readers() const { return !subscriptions_.empty(); }

  /// Blocks until every reader has read all that was published. The destructor
  /// does the same, so close a bus that has readers before an actor can drop
  /// it.
  void close();

  void publish(event happened) override;
  bool lagging() const override;
  void when_caught_up(std::function<void()> then) override;
  void when_stored(std::function<void()> then) override;

private:
  class subscription;

  std::size_t backlog_limit_;
  std::vector<std::unique_ptr<subscription>> subscriptions_;
  subscription* shared_ = nullptr; ///< The journal's, and the quick readers'.
};

} // namespace troupe::core
