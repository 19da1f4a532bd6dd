#include "providers/io/child.hpp"

#include <sys/syscall.h>
#include <sys/wait.h>

namespace troupe::core::io {

pipe_reader::pipe_reader(event_loop& owner, descriptor pipe,
                         std::function<void(std::string_view)> on_bytes)
    : pipe_(std::move(pipe)), on_bytes_(std::move(on_bytes)) {
  stop_blocking(pipe_);
  watcher_.emplace(owner, pipe_.get(), [this](int) { read_once(); });
  watcher_->want(UV_READABLE);
}

void pipe_reader::drain() {
  // The reads are limited, since another process may hold the pipe and keep
  // writing.
  for (int reads = 0; reads < 64 && watcher_ && read_once(); ++reads) {
  }
}

bool pipe_reader::read_once() {
  std::array<char, 128 * 1024> buffer;
  const auto size = ::read(pipe_.get(), buffer.data(), buffer.size());
  if (size < 0 && errno == EAGAIN)
    return false;
  if (size <= 0)
    watcher_.reset();
  on_bytes_({buffer.data(), size > 0 ? static_cast<std::size_t>(size) : 0});
  return size > 0;
}

pipe_writer::pipe_writer(event_loop& owner, descriptor pipe)
    : pipe_(std::move(pipe)),
      watcher_(owner, pipe_.get(), [this](int) { flush(); }) {
  stop_blocking(pipe_);
}

void pipe_writer::flush() {
  if (!buffer_.flush(pipe_.get()))
    buffer_ = {};
  watcher_.want(buffer_.empty() ? 0 : UV_WRITABLE);
  if (std::exchange(is_waiting_, !buffer_.empty()) && !is_waiting_ &&
      on_drained)
    on_drained();
}

exit_watcher::exit_watcher(event_loop& owner, pid_t child,
                           std::function<void(std::optional<int>)> on_exit)
    : child_(child), on_exit_(std::move(on_exit)),
      pidfd_(static_cast<int>(::syscall(SYS_pidfd_open, child, 0))),
      poll_(owner, [this] { check(); }) {
  if (pidfd_)
    watcher_.emplace(owner, pidfd_.get(), [this](int) { check(); })
        .want(UV_READABLE);
  else
    poll_.start({});
}

void exit_watcher::check() {
  int status = 0;
  const pid_t reaped = ::waitpid(child_, &status, WNOHANG);
  if (reaped == 0)
    return poll_.start(std::chrono::milliseconds{20});
  watcher_.reset();
  poll_.stop();
  std::optional<int> code;
  if (reaped > 0)
    code = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  std::exchange(on_exit_, nullptr)(code);
}

} // namespace troupe::core::io
