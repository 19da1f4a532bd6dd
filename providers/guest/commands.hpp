#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <unordered_map>

#include "messages/values/sandbox_calls.hpp"
#include "providers/guest/command_streams.hpp"
#include "providers/guest/kept_output.hpp"
#include "providers/guest/launcher.hpp"
#include "providers/guest/workspace.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// The commands that are running, their output and their time limits.
class commands {
public:
  using answer_callback = std::function<void(request_id, sandbox_reply)>;

  /// Output pipes are added to the epoll set `events`, under their numbers.
  commands(int events, const launcher& shells, const workspace& files,
           kept_folder& kept, bool in_a_container, answer_callback answer);

  /// `run_as` is the user of a direct command that names one.
  void start(request_id id, run_command call, const account* run_as);
  void cancel(request_id id);
  bool are_running() const { return !running_.empty(); }
  command_streams& streams() { return streams_; }

  /// Reads once from a pipe, so that a flood of output cannot starve other
  /// pipes. While `calls_are_coming`, a flooding pipe is then left unwatched
  /// for a moment, to free the cores.
  void read_output(int pipe, bool calls_are_coming);

  /// Watches the flooding pipes again once their pause is over. Returns the
  /// milliseconds until then, or -1.
  int return_to_floods();

  /// Answers for the command whose shell this child was, if there is one.
  void on_exit(pid_t child, int wait_status);

  /// Kills the commands that are overdue or cancelled. Returns the milliseconds
  /// until the next deadline, or -1.
  int enforce_limits();

private:
  using clock = std::chrono::steady_clock;

  struct running {
    launched shell;
    std::uint64_t time_limit_ms = 0;
    clock::time_point deadline;
    command_output output;
    std::uint64_t stream = 0;
    std::array<int, 2> pipes{-1, -1};
    bool cancelled = false;
    bool killed = false;
  };

  /// An output pipe outlives its command while a background process holds the
  /// other end, since that process would otherwise die of SIGPIPE.
  struct output_pipe {
    descriptor file;
    running* command = nullptr;
    std::size_t stream = 0;
    std::size_t bytes_read = 0;
  };

  result<descriptor> folder_of(const run_command& call) const;
  result<std::pair<command_streams::ends, command_streams::ends>>
  open_streams(const run_command& call) const;
  void keep_reading(descriptor pipe, running* command, std::size_t stream);
  sandbox_reply reply_of(running& command, int wait_status,
                         command_outcome outcome);
  void watch(int pipe) const;
  void reschedule(request_id id, running& command, clock::time_point deadline);
  void finish(request_id id, int wait_status);

  int events_;
  const launcher& launcher_;
  const workspace& files_;
  kept_folder& kept_;
  answer_callback answer_;
  command_streams streams_{events_, answer_};
  descriptor no_input_;
  long memory_kills_reported_;
  std::unordered_map<request_id, running> running_;
  std::unordered_map<pid_t, request_id> shells_;
  std::unordered_map<int, output_pipe> pipes_;
  std::set<std::pair<clock::time_point, request_id>> deadlines_;
  std::vector<int> floods_left_;
  clock::time_point return_to_floods_at_;
};

} // namespace troupe::core::guest
