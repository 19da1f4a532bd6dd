#pragma once

// A child process's pipes and exit, watched from the event loop.

#include <optional>

#include "providers/io/descriptor.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core::io {

/// Reads a pipe until it ends.
class pipe_reader {
public:
  /// `on_bytes` gets empty text when the pipe ends. The callback must not
  /// destroy the reader.
  pipe_reader(event_loop& owner, descriptor pipe,
              std::function<void(std::string_view)> on_bytes);

  /// Reads what the pipe holds now, for example after the writer has exited.
  void drain();

private:
  bool read_once();

  descriptor pipe_;
  std::function<void(std::string_view)> on_bytes_;
  std::optional<watcher> watcher_;
};

/// Writes to a pipe, and buffers what does not fit. If the reading process has
/// gone, the bytes are dropped, since that process's exit reports the failure.
class pipe_writer {
public:
  pipe_writer(event_loop& owner, descriptor pipe);

  std::string& pending() { return buffer_.pending(); }
  void flush();

  const descriptor& file() const { return pipe_; }

  /// Called when a write that had to wait has finished.
  std::function<void()> on_drained;

private:
  descriptor pipe_;
  send_buffer buffer_;
  watcher watcher_;
  bool is_waiting_ = false;
};

/// Reaps one child by its pidfd. SIGCHLD and the process's other children
/// belong to the application that embeds troupe.
class exit_watcher {
public:
  /// `on_exit` gets the exit status, or 128 plus the signal's number, or
  /// nothing if the application reaped the child first. The callback may
  /// destroy the watcher.
  exit_watcher(event_loop& owner, pid_t child,
               std::function<void(std::optional<int>)> on_exit);

private:
  void check();

  pid_t child_;
  std::function<void(std::optional<int>)> on_exit_;
  descriptor pidfd_;
  std::optional<watcher> watcher_;
  timer poll_; ///< Polls where the kernel or a filter gives no pidfd.
};

} // namespace troupe::core::io
