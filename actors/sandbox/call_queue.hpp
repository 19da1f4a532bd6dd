#pragma once

#include <deque>
#include <unordered_map>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core {

/// Decides which of a sandbox's calls may start. Commands start in order and
/// overlap up to a limit. File calls keep their order too, and pass commands
/// that wait; no command passes them. Searches take turns only with each other.
/// A limit of 1 makes all these strictly serial. Processes and the calls to
/// them have no limit, since one may be waiting for the next.
class call_queue {
public:
  explicit call_queue(std::size_t concurrency) : concurrency_(concurrency) {}

  void add(request_id id, sandbox_call call);

  /// Returns a call that may start now. The call counts as running until
  /// `remove`.
  std::optional<std::pair<request_id, sandbox_call>> next();

  bool is_running(request_id id) const;
  void remove(request_id id);

private:
  /// This many file calls fill the stream, and are few enough that a cancel
  /// soon gets through.
  static constexpr std::size_t file_calls_at_once = 128;

  /// Each search keeps a core busy.
  static constexpr std::size_t searches_at_once = 8;

  struct lane {
    std::deque<request_id> waiting; ///< May still name calls that were removed.
    std::size_t running = 0;
  };

  struct entry {
    std::optional<sandbox_call> unstarted;
    std::uint64_t arrival = 0;
    lane* in = nullptr;
    std::uint64_t stream = 0; ///< Of a streamed command.
  };

  lane& lane_of(const sandbox_call& call);
  entry* first_of(lane& from);
  void release_calls_to(std::uint64_t stream);

  std::size_t concurrency_;
  std::uint64_t arrivals_ = 0;
  lane commands_;
  lane files_;
  lane searches_;
  lane streams_;
  std::unordered_map<request_id, entry> entries_;
  /// The calls to each streamed command that has not started.
  std::unordered_map<std::uint64_t, std::vector<request_id>> held_for_streams_;
};

} // namespace troupe::core
