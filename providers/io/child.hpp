#pragma once

#include <optional>

#include "providers/io/descriptor.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core::io {

/// Reads a pipe until it ends.
class pipe_reader {
public:
  /// `on_bytes` gets empty text at the end. It must not destroy the reader.
  pipe_reader(event_loop& owner, descriptor pipe,
              std::function<void(std::string_view)> on_bytes);

  /// Reads what is there now, as after the writer's exit.
  void drain();

private:
  bool read_once();

  descriptor pipe_;
  std::function<void(std::string_view)> on_bytes_;
  std::optional<watcher> watcher_;
};

/// Writes to a pipe, holding what does not fit. If the reader has gone, the
/// bytes are dropped: its exit tells the story.
class pipe_writer {
public:
  pipe_writer(event_loop& owner, descriptor pipe);

  std::string& pending() { return buffer_.pending(); }
  void flush();

private:
  descriptor pipe_;
  send_buffer buffer_;
  watcher watcher_;
};

/// Reaps one child, by its pidfd: the process's SIGCHLD and its other children
/// belong to whoever embeds us.
class exit_watcher {
public:
  /// `on_exit` gets the exit status, 128 plus the signal, or nothing if the
  /// application reaped the child first. It may destroy the watcher.
  exit_watcher(event_loop& owner, pid_t child,
               std::function<void(std::optional<int>)> on_exit);

private:
  void check();

  pid_t child_;
  std::function<void(std::optional<int>)> on_exit_;
  descriptor pidfd_;
  std::optional<watcher> watcher_;
  timer poll_; ///< For kernels and filters that give no pidfd.
};

} // namespace troupe::core::io
