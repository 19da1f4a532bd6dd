#pragma once

#include <set>

#include "messages/values/sandbox.hpp"
#include "providers/guest/tunnel_end.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core {

/// The variables that point the usual programs at the proxy.
std::vector<std::string> proxy_variables(const network_policy& policy);

/// The HTTP proxy through which one sandbox reaches its listed hosts. It trusts
/// nothing that the sandbox sends, and opens no TLS. Only the I/O thread may
/// use it.
class egress_proxy {
public:
  struct hooks {
    wire::tunnel_end::sender send;
    /// Whether the guest's stream has taken all that was sent. While it has
    /// not, no server is read, so that a call never queues behind a download.
    std::function<bool()> has_room;
    std::function<void(const connection_refused&)> on_refusal;
  };

  /// `window` is the most of one download that may be on its way.
  egress_proxy(io::event_loop& loop, environment host, network_policy policy,
               std::uint64_t window, hooks given);
  ~egress_proxy();

  void take(wire::tunnel_frame frame);

  /// Call this when `has_room` has become true.
  void on_room();

  /// Also ends every connection.
  void replace_policy(network_policy policy);

private:
  struct tunnel;

  void read_request(tunnel& from, std::string bytes);
  void connect(tunnel& from, const network_address& to);
  void refuse(tunnel& from, const connection_refused& refusal);
  void settle(std::uint64_t id);

  io::event_loop& loop_;
  std::shared_ptr<const environment> host_;
  std::shared_ptr<const network_policy> policy_;
  std::uint64_t window_;
  hooks hooks_;
  std::unordered_map<std::uint64_t, std::unique_ptr<tunnel>> tunnels_;
  std::set<std::uint64_t> short_of_room_;
};

} // namespace troupe::core
