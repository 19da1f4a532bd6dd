#include "providers/io/http_sockets.hpp"

#include <algorithm>
#include <system_error>
#include <vector>

#include <sys/epoll.h>
#include <sys/ioctl.h>

namespace troupe::core::io {
namespace {

descriptor new_epoll_set() {
  descriptor set{::epoll_create1(EPOLL_CLOEXEC)};
  if (!set)
    throw std::system_error{errno, std::generic_category(),
                            "cannot start the HTTP client"};
  return set;
}

bool has_unread_bytes(int socket) {
  int count = 0;
  return ::ioctl(socket, FIONREAD, &count) != 0 || count > 0;
}

} // namespace

http_sockets::http_sockets(event_loop& owner,
                           std::function<void(int, std::uint32_t)> on_ready)
    : on_ready_(std::move(on_ready)), prompt_(new_epoll_set()),
      lagging_(new_epoll_set()),
      prompt_watcher_(owner, prompt_.get(), [this](int) { report(prompt_); }),
      due_(owner, [this] { on_due(); }) {
  prompt_watcher_.want(UV_READABLE);
}

void http_sockets::watch(int socket, std::uint32_t events) {
  auto [found, is_new] = sockets_.try_emplace(socket);
  auto& entry = found->second;
  if (std::exchange(entry.events, events) == events && !is_new)
    return;
  if (entry.lags)
    set_lag(socket, entry, false);
  else
    control(is_new ? EPOLL_CTL_ADD : EPOLL_CTL_MOD, socket, entry);
}

void http_sockets::forget(int socket) {
  if (const auto held = sockets_.extract(socket)) {
    control(EPOLL_CTL_DEL, socket, held.mapped());
    lagging_count_ -= held.mapped().lags ? 1 : 0;
  }
}

void http_sockets::lag(int socket, std::chrono::milliseconds delay) {
  const auto found = sockets_.find(socket);
  if (found == sockets_.end())
    return;
  auto& entry = found->second;
  set_lag(socket, entry, entry.events == EPOLLIN && !has_unread_bytes(socket));
  if (!entry.lags)
    return;
  delay_ = delay;
  if (!std::exchange(is_timed_, true))
    due_.start(delay_);
}

void http_sockets::end_lag(int socket) {
  if (lagging_count_ == 0)
    return;
  if (const auto found = sockets_.find(socket); found != sockets_.end())
    set_lag(socket, found->second, false);
}

void http_sockets::end_every_lag() {
  if (lagging_count_ > 0)
    for (auto& [socket, entry] : sockets_)
      set_lag(socket, entry, false);
}

void http_sockets::catch_up() {
  if (lagging_count_ > 0)
    report(lagging_);
}

void http_sockets::control(int operation, int socket,
                           const watched& entry) const {
  epoll_event wanted{.events = entry.events, .data = {.fd = socket}};
  ::epoll_ctl((entry.lags ? lagging_ : prompt_).get(), operation, socket,
              &wanted);
}

void http_sockets::set_lag(int socket, watched& entry, bool lags) {
  if (entry.lags == lags)
    return;
  control(EPOLL_CTL_DEL, socket, entry);
  entry.lags = lags;
  control(EPOLL_CTL_ADD, socket, entry);
  lagging_count_ = lags ? lagging_count_ + 1 : lagging_count_ - 1;
}

void http_sockets::report(const descriptor& set) {
  // The prompt set is taken in parts, so that the loop's other work has turns.
  std::vector<epoll_event> ready(
      &set == &lagging_ ? lagging_count_
                        : std::clamp<std::size_t>(sockets_.size(), 1, 128));
  const int count =
      ::epoll_wait(set.get(), ready.data(), static_cast<int>(ready.size()), 0);
  ready.resize(static_cast<std::size_t>(std::max(count, 0)));
  for (const auto& each : ready) {
    const bool failed = (each.events & (EPOLLERR | EPOLLHUP)) != 0;
    on_ready_(each.data.fd, failed ? EPOLLIN | EPOLLOUT : each.events);
  }
}

void http_sockets::on_due() {
  catch_up();
  is_timed_ = lagging_count_ > 0;
  if (is_timed_)
    due_.start(delay_);
}

} // namespace troupe::core::io
