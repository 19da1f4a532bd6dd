#pragma once

#include <condition_variable>
#include <list>

#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

/// Runs scripts of any length and duration, each at most once, through a call
/// that takes only short scripts and whose reply may be lost.
///
/// A script runs detached, and leaves its outcome in files. One call carries a
/// batch: it starts every script that is waiting, and polls every script that
/// no other batch is watching. So a rate limit makes batches fuller, and not a
/// queue longer.
class exec_poller {
public:
  /// The vendor's `run` and `upload`.
  struct channel {
    std::function<outcome<execution>(const std::string&)> run;
    std::function<outcome<void>(const std::string&, const std::string&)> upload;
  };

  /// The names of the poller's files begin with `prefix`, which must need no
  /// quoting.
  exec_poller(channel transport, const profile& limits, rate limit,
              std::string prefix, std::stop_token stop)
      : channel_(std::move(transport)), limits_(limits), limiter_(limit),
        prefix_(std::move(prefix)), stop_(std::move(stop)) {}

  /// Runs a script and blocks until it ends. Any number of threads may call
  /// this. After one call has failed for good, every call fails.
  outcome<execution> execute(const std::string& script);

private:
  struct job {
    enum class stage : std::uint8_t {
      unsent,
      in_doubt, ///< The reply to the job's start was lost.
      started,
    };

    std::uint64_t number = 0;
    std::string payload; ///< The script in base64, or empty if sent ahead.
    stage is = stage::unsent;
    int attempt = 0;
    bool watched = false;
    bool finished = false;
    execution done;
    /// The retries since the last batch that worked.
    std::optional<backoff> waits;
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
  /// The jobs whose files can be deleted.
  std::vector<std::uint64_t> collected_;
  bool gathering_ = false; ///< A batch is waiting for its turn.
  std::optional<api_error> broken_;
};

} // namespace troupe::core::hosted
