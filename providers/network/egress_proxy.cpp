#include "providers/network/egress_proxy.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/network/dial.hpp"
#include "providers/network/proxy_request.hpp"
#include "providers/network/proxy_response.hpp"

namespace troupe::core {

std::vector<std::string> proxy_variables(const network_policy& policy) {
  // The sandbox's own loopback is reached directly, unless the host's is meant.
  std::string own;
  for (const char* name : {"localhost", "127.0.0.1", "::1"})
    if (std::ranges::none_of(policy.hosts, [&](const host_rule& rule) {
          return rule.to.host == name;
        }))
      own.append(own.empty() ? "" : ",").append(name);
  std::vector<std::string> all{"NODE_USE_ENV_PROXY=1", "no_proxy=" + own,
                               "NO_PROXY=" + own};
  for (const char* name : {"http_proxy", "https_proxy", "all_proxy",
                           "HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"})
    all.push_back(
        fmt::format("{}=http://127.0.0.1:{}", name, wire::proxy_port));
  return all;
}

struct egress_proxy::tunnel {
  tunnel(std::uint64_t number, const wire::tunnel_end::sender& send,
         std::uint64_t window)
      : id(number), end(number, send, window) {}
  ~tunnel() {
    if (cancel_dialling)
      cancel_dialling();
  }

  /// Answers in place of a server. Clients show only the first line of the
  /// answer to a `CONNECT`, so that line has the reason too.
  void answer(int status, const std::string& why) {
    const auto line = "troupe: " + excerpt(why, 400);
    end.say(fmt::format("HTTP/1.1 {} {}\r\nContent-Type: text/plain\r\n"
                        "Content-Length: {}\r\nConnection: close\r\n\r\n{}\n",
                        status, line, line.size() + 1, line));
    end.end();
    is_answered = true;
  }

  std::uint64_t id;
  wire::tunnel_end end;
  proxy_request request;
  proxy_response response;
  cancellation cancel_dialling;
  bool is_answered = false;
  outgoing_connection server;
  std::optional<io::watcher> watcher;
};

egress_proxy::egress_proxy(io::event_loop& loop, environment host,
                           network_policy policy, std::uint64_t window,
                           hooks given)
    : loop_(loop), host_(std::make_shared<const environment>(std::move(host))),
      policy_(std::make_shared<const network_policy>(std::move(policy))),
      window_(window), hooks_(std::move(given)) {}

egress_proxy::~egress_proxy() = default;

void egress_proxy::replace_policy(network_policy policy) {
  policy_ = std::make_shared<const network_policy>(std::move(policy));
  for (const auto& each : std::exchange(tunnels_, {}))
    each.second->end.reset();
}

void egress_proxy::take(wire::tunnel_frame frame) {
  const auto id = frame.tunnel;
  if (frame.is == wire::tunnel_frame::kind::open) {
    // The guest may have seen a tunnel close before this end has.
    if (tunnels_.size() >= 2 * wire::most_tunnels)
      return hooks_.send({id, wire::tunnel_frame::kind::reset});
    tunnels_.try_emplace(id,
                         std::make_unique<tunnel>(id, hooks_.send, window_));
    return;
  }
  const auto found = tunnels_.find(id);
  if (found == tunnels_.end())
    return;
  auto& from = *found->second;
  from.end.take(frame);
  if (!from.is_answered && !from.end.is_over() && !frame.data.empty())
    read_request(from, std::move(frame.data));
  if (!from.is_answered && from.end.has_peer_ended() &&
      from.request.destination() == nullptr)
    from.end.reset();
  settle(id);
}

void egress_proxy::read_request(tunnel& from, std::string bytes) {
  const bool had_a_head = from.request.destination() != nullptr;
  if (const auto read = from.request.feed(std::move(bytes)); !read)
    return from.watcher ? from.end.reset()
                        : from.answer(400, read.error().message);
  const auto* to = from.request.destination();
  if (from.watcher)
    from.end.queue(from.request.take_body());
  else if (to != nullptr && !had_a_head && !policy_->lists(*to))
    refuse(from, {*to, "it is not among the hosts that 'network' lists"});
  else if (to != nullptr && !had_a_head)
    connect(from, *to);
}

void egress_proxy::refuse(tunnel& from, const connection_refused& refusal) {
  from.answer(403, fmt::format("the sandbox may not reach {}: {}",
                               authority_of(refusal.to), refusal.why));
  hooks_.on_refusal(refusal);
}

void egress_proxy::connect(tunnel& from, const network_address& to) {
  const auto dialled = std::make_shared<result<outgoing_connection>>(
      fail("the host has no thread to spare", fault::transient));
  const auto is_wanted = std::make_shared<bool>(true);
  auto on_dialled = [this, &from, to, dialled, is_wanted] {
    if (!*is_wanted || from.is_answered)
      return;
    if (!*dialled && dialled->error().kind == fault::refused) {
      refuse(from, {to, dialled->error().message});
    } else if (!*dialled) {
      from.answer(502, fmt::format("cannot reach {}: {}", authority_of(to),
                                   dialled->error().message));
    } else {
      from.server = std::move(**dialled);
      const auto& headers = from.server.proxy_headers;
      if (from.request.is_a_tunnel())
        from.end.say("HTTP/1.1 200 Connection established\r\n\r\n");
      else
        from.end.queue(
            from.request.head(headers.has_value(), headers.value_or("")));
      from.end.queue(from.request.take_body());
      from.watcher.emplace(loop_, from.server.socket, [this, &from](int) {
        if (hooks_.has_room())
          from.end.read_from(from.server.socket, [&from](std::string bytes) {
            return from.request.is_a_tunnel()
                       ? std::move(bytes)
                       : from.response.feed(std::move(bytes));
          });
        settle(from.id);
      });
    }
    settle(from.id);
  };
  from.cancel_dialling =
      [is_wanted,
       cancel = loop_.offload(
           [dialled, to, is_a_tunnel = from.request.is_a_tunnel(),
            policy = policy_, host = host_](const std::stop_token& stop) {
             *dialled = dial(to, is_a_tunnel, *policy, *host, stop);
           },
           [&loop = loop_, on_dialled] { loop.post(on_dialled); })] {
        *is_wanted = false;
        cancel();
      };
}

void egress_proxy::settle(std::uint64_t id) {
  const auto found = tunnels_.find(id);
  if (found == tunnels_.end())
    return;
  auto& open = *found->second;
  // A server that refuses an upload may still have said why.
  if (open.is_answered || (open.watcher && !open.end.is_over() &&
                           !open.end.write_to(open.server.socket)))
    open.end.drop_queued();
  if (open.end.is_over()) {
    tunnels_.erase(found);
    return;
  }
  if (!open.watcher)
    return;
  const bool has_room = hooks_.has_room();
  if (!has_room)
    short_of_room_.insert(id);
  open.watcher->want((has_room && open.end.wants_to_read() ? UV_READABLE : 0) |
                     (open.end.wants_to_write() ? UV_WRITABLE : 0));
}

void egress_proxy::on_room() {
  for (const auto id : std::exchange(short_of_room_, {}))
    settle(id);
}

} // namespace troupe::core
