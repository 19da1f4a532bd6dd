#pragma once

#include <unordered_map>

#include "providers/guest/tunnel_end.hpp"

namespace troupe::core::guest {

/// Takes commands' connections on the sandbox's own loopback, and carries their
/// bytes to the host. The guest reads none of them, and decides nothing.
class proxy_port {
public:
  /// Sockets are added to the epoll set `events`, under their numbers.
  proxy_port(int events, wire::tunnel_end::sender send)
      : events_(events), send_(std::move(send)) {}

  result<void> open();
  void take(wire::tunnel_frame& frame);

  /// Returns false if the descriptor is not one of this port's.
  bool on_ready(int socket);

private:
  struct connection {
    descriptor socket;
    wire::tunnel_end end;
    std::uint32_t watched = 0;
  };

  void accept();
  void settle(std::uint64_t id, connection& open);
  void watch(int socket, std::uint32_t& watched, std::uint32_t wanted) const;

  int events_;
  wire::tunnel_end::sender send_;
  descriptor listener_;
  std::uint32_t listener_watched_ = 0;
  std::uint64_t last_id_ = 0;
  std::unordered_map<std::uint64_t, connection> connections_;
  std::unordered_map<int, std::uint64_t> ids_;
};

} // namespace troupe::core::guest
