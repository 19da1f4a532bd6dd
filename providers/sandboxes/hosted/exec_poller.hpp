#pragma once

#include <condition_variable>
#include <list>

#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

/// Runs scripts of any length and duration, each at most once, through a call
/// that takes only short ones and whose reply may be lost.
///
/// A script runs detached, and leaves its outcome in files. One call, an
/// exchange, starts every script that is waiting and asks after every one that
/// no other exchange is watching. So a rate limit makes exchanges fuller, and
/// not a queue longer.
class exec_poller {
public:
  /// As the vendor's methods of these names.
  struct channel {
    std::function<outcome<execution>(const std::string&)> run;
    std::function<outcome<void>(const std::string&, const std::string&)> upload;
  };

  /// The names of its files begin with `prefix`, which needs no quoting.
  exec_poller(channel transport, const profile& limits, rate limit,
              std::string prefix, std::stop_token stop)
      : channel_(std::move(transport)), limits_(limits), limiter_(limit),
        prefix_(std::move(prefix)), stop_(std::move(stop)) {}

  /// Blocks, on any number of threads. After trouble, every call fails.
  outcome<execution> execute(const std::string& script);

private:
  struct job {
    enum class stage : std::uint8_t {
      unsent,
      in_doubt, ///< The reply to its start was lost.
      started,
    };

    std::uint64_t number = 0;
    std::string payload; ///< In base64. Empty if it was sent ahead.
    stage is = stage::unsent;
    int attempt = 0;
    bool watched = false;
    bool finished = false;
    execution done;
    std::optional<backoff> waits; ///< Since the last exchange that worked.
  };

  using jobs = std::vector<std::shared_ptr<job>>;

  outcome<void> send_ahead(const job& large);
  void run_batch(std::unique_lock<std::mutex>& lock,
                 const std::shared_ptr<job>& first);
  jobs gather(const std::shared_ptr<job>& first);
  std::string script_for(const jobs& batch);
  static outcome<void> take_report(const jobs& batch, execution report);

  channel channel_;
  const profile& limits_;
  rate_limiter limiter_;
  std::string prefix_;
  std::stop_token stop_;
  std::atomic<std::uint64_t> last_number_ = 0;

  std::mutex guard_;
  std::condition_variable changed_;
  std::list<std::shared_ptr<job>> open_;
  std::vector<std::uint64_t> collected_; ///< Their files can go.
  bool gathering_ = false; ///< An exchange is waiting for its turn.
  std::optional<api_error> broken_;
};

} // namespace troupe::core::hosted
