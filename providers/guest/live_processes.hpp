#pragma once

#include <chrono>
#include <functional>
#include <list>

#include "providers/guest/kept_output.hpp"
#include "providers/guest/launcher.hpp"

namespace troupe::core::guest {

/// The processes of `start_process`, and the calls that wait on them.
class live_processes {
public:
  using answer_callback = std::function<void(request_id, sandbox_reply)>;

  /// Streams are added to the epoll set `events`, under their numbers.
  live_processes(int events, const launcher& shells, kept_folder& kept,
                 answer_callback answer)
      : events_(events), launcher_(shells), kept_(kept),
        answer_(std::move(answer)) {}

  void start(request_id id, start_process call);
  void use(request_id id, const use_process& call);

  /// Ends a call's wait. The process goes on, unless the call started it.
  void cancel(request_id id);

  /// Returns false if the descriptor is not a process's.
  bool on_ready(int stream);
  void on_exit(pid_t child, int wait_status);

  /// Does whatever is due. Returns the milliseconds until more is, or -1.
  int enforce_limits();

private:
  using clock = std::chrono::steady_clock;

  struct waiting_call {
    request_id id = 0;
    clock::time_point deadline;
    bool ends_at_a_pause = false;
    bool stops = false;
    /// When output last came during the wait.
    std::optional<clock::time_point> heard{};
  };

  struct process {
    std::string name;
    request_id started_by = 0;
    launched shell;
    bool has_terminal = false;
    descriptor input;
    descriptor output;
    command_output unread;
    send_buffer unsent{};
    bool closes_input = false;
    std::optional<int> wait_status{};
    std::vector<waiting_call> calls{};
    /// When SIGKILL is due, if a stop has begun.
    std::optional<clock::time_point> kill_at{};
    std::size_t read_since_pause = 0;
    std::optional<clock::time_point> read_again_at{};
  };

  process* find(const std::string& name);
  void watch(int change, const descriptor& stream, std::uint32_t wanted) const;
  void close(descriptor& stream) const;
  void forget(process& gone);
  bool read_from(process& from);
  void write_to(process& to);
  void kill(const process& doomed) const;
  void report(process& of, request_id id);
  int advance(process& each);

  int events_;
  const launcher& launcher_;
  kept_folder& kept_;
  answer_callback answer_;
  std::list<process> all_; ///< Oldest first, those that have ended too.
};

} // namespace troupe::core::guest
