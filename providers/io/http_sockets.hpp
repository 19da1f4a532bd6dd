#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <unordered_map>

#include "providers/io/descriptor.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core::io {

/// Watches the HTTP client's sockets, on the I/O thread. A socket is reported
/// as soon as it is ready, unless it lags. All lagging sockets are looked at
/// together when a timer is due, so that one wake-up and one read take many
/// chunks.
class http_sockets {
public:
  /// `on_ready` gets a socket and its EPOLLIN and EPOLLOUT bits. After an error
  /// on the socket, both are set. Throws if there are no descriptors left.
  http_sockets(event_loop& owner,
               std::function<void(int, std::uint32_t)> on_ready);

  /// Sets the events to report, and ends the socket's lag if they have changed.
  void watch(int socket, std::uint32_t events);

  /// Call this before the socket is closed.
  void forget(int socket);

  /// Lets a socket lag by at most `delay`, if it only reads and has nothing
  /// left to read. Otherwise this ends its lag.
  void lag(int socket, std::chrono::milliseconds delay);

  void end_lag(int socket);
  void end_every_lag();

  /// Reports the lagging sockets that are ready, without waiting for the timer.
  void catch_up();

private:
  struct watched {
    std::uint32_t events = 0;
    bool lags = false;
  };

  void control(int operation, int socket, const watched& entry) const;
  void set_lag(int socket, watched& entry, bool lags);
  void report(const descriptor& set);
  void on_due();

  std::function<void(int, std::uint32_t)> on_ready_;
  descriptor prompt_;  ///< An epoll set that the loop watches.
  descriptor lagging_; ///< An epoll set that nothing watches.
  watcher prompt_watcher_;
  timer due_;
  bool is_timed_ = false;
  std::chrono::milliseconds delay_{};
  std::size_t lagging_count_ = 0;
  std::unordered_map<int, watched> sockets_;
};

} // namespace troupe::core::io
