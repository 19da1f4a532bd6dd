#include "providers/guest/proxy_port.hpp"

#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>

namespace troupe::core::guest {

result<void> proxy_port::open() {
  listener_ = descriptor{
      ::socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(wire::proxy_port),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  const int on = 1; // Each connection inherits the option.
  ::setsockopt(listener_.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);
  if (!listener_ ||
      ::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address),
             sizeof address) != 0 ||
      ::listen(listener_.get(), SOMAXCONN) != 0)
    return fail("cannot open the port of its proxy: " + reason());
  watch(listener_.get(), listener_watched_, EPOLLIN);
  return {};
}

/// A socket that wants nothing leaves the set, or its hang-up would be reported
/// without end.
void proxy_port::watch(int socket, std::uint32_t& watched,
                       std::uint32_t wanted) const {
  if (watched == wanted)
    return;
  epoll_event interest{.events = wanted, .data = {.fd = socket}};
  ::epoll_ctl(events_,
              watched == 0  ? EPOLL_CTL_ADD
              : wanted == 0 ? EPOLL_CTL_DEL
                            : EPOLL_CTL_MOD,
              socket, &interest);
  watched = wanted;
}

void proxy_port::accept() {
  descriptor socket{::accept4(listener_.get(), nullptr, nullptr,
                              SOCK_NONBLOCK | SOCK_CLOEXEC)};
  if (!socket)
    return;
  make_room_above(socket.get(), 64);
  const auto id = ids_[socket.get()] = ++last_id_;
  send_({id, wire::tunnel_frame::kind::open});
  settle(id,
         connections_.emplace(id, connection{std::move(socket), {id, send_}})
             .first->second);
}

void proxy_port::settle(std::uint64_t id, connection& open) {
  const bool is_over = open.end.is_over();
  watch(open.socket.get(), open.watched,
        is_over ? 0U
                : (open.end.wants_to_read() ? EPOLLIN : 0U) |
                      (open.end.wants_to_write() ? EPOLLOUT : 0U));
  if (is_over) {
    ids_.erase(open.socket.get());
    connections_.erase(id);
  }
  // Further connections wait in the kernel's queue.
  watch(listener_.get(), listener_watched_,
        connections_.size() < wire::most_tunnels ? EPOLLIN : 0U);
}

void proxy_port::take(wire::tunnel_frame& frame) {
  const auto found = connections_.find(frame.tunnel);
  if (found == connections_.end())
    return;
  auto& open = found->second;
  open.end.take(frame);
  open.end.queue(std::move(frame.data));
  if (!open.end.write_to(open.socket.get()))
    open.end.reset();
  settle(frame.tunnel, open);
}

bool proxy_port::on_ready(int socket) {
  if (!listener_)
    return false;
  if (socket == listener_.get()) {
    accept();
    return true;
  }
  const auto found = ids_.find(socket);
  if (found == ids_.end())
    return false;
  auto& open = connections_.at(found->second);
  if (!open.end.write_to(socket))
    open.end.reset();
  open.end.read_from(socket);
  settle(found->second, open);
  return true;
}

} // namespace troupe::core::guest
