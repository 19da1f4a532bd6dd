#pragma once

#include <atomic>

#include "messages/values/replay_state.hpp"

namespace troupe::core {

/// The replies of an earlier run, by the digests of their requests. Each reply
/// is given out once. Any thread may take one, and none waits for another.
class earlier_replies {
public:
  /// `resumed` is what the reusing run had done before it was resumed. The
  /// replies that it took then are not given out again.
  explicit earlier_replies(const replay_state& earlier,
                           const replay_state* resumed = nullptr);

  /// Returns a reply to the request, marked as reused and with no usage. Of the
  /// replies to equal requests, a step gets its own if that is still there, so
  /// that a list of samples keeps its order.
  std::optional<model_reply> take(const std::string& request_digest,
                                  const std::string& path);

  /// How many of the earlier run's replies have a digest.
  std::size_t size() const { return size_; }

  /// How many have none, because release 0.1.0 stored them.
  std::size_t undigested() const { return undigested_; }

  /// Whether the earlier run succeeded, and so did without any step that
  /// failed.
  bool had_succeeded() const { return had_succeeded_; }

private:
  struct entry {
    std::string path;
    shared_value checkpoint;
  };

  struct equal_requests {
    std::vector<entry> entries; ///< In the order of their paths.
    std::vector<std::atomic<bool>> taken;
    std::atomic<std::size_t> next = 0; ///< Every entry before it is taken.

    /// Returns the size of `entries` if none has the path.
    std::size_t index_of(const std::string& path) const;
  };

  void withdraw_those_taken(const replay_state& resumed);

  std::unordered_map<std::string, equal_requests> by_digest_;
  std::size_t size_ = 0;
  std::size_t undigested_ = 0;
  bool had_succeeded_ = false;
};

/// Adds the replies of `older`, a run that `run` reused, which `run` did not
/// take. So an interrupted or limited run loses none of them for the next.
void add_replies_not_taken(replay_state& run, const replay_state& older,
                           const std::string& older_id);

} // namespace troupe::core
