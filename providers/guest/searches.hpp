#pragma once

#include <chrono>
#include <functional>
#include <map>

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/workspace.hpp"

namespace troupe::core::guest {

/// The searches that are running. Each is a process of its own, so that it
/// holds up no other call, and can be killed.
class searches {
public:
  using answer_callback = std::function<void(request_id, sandbox_reply)>;

  /// Pipes are added to the epoll set `events`, under their numbers.
  searches(int events, answer_callback answer)
      : events_(events), answer_(std::move(answer)) {}

  void start(request_id id, const workspace& files, const search_files& call);
  void cancel(request_id id);

  /// Returns false if the descriptor is not a search's.
  bool on_ready(int pipe);

  /// Ends the searches that are overdue. Returns the milliseconds until the
  /// next deadline, or -1.
  int enforce_limits();

private:
  using clock = std::chrono::steady_clock;

  struct running {
    request_id id = 0;
    pid_t process = 0;
    descriptor pipe;
    clock::time_point deadline;
    std::string received{};
  };

  void finish(int pipe, sandbox_reply reply);
  void abandon(int pipe, sandbox_reply reply);

  int events_;
  answer_callback answer_;
  std::map<int, running> running_; ///< By the number of each one's pipe.
};

} // namespace troupe::core::guest
