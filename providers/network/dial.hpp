#pragma once

#include <memory>
#include <stop_token>

#include "messages/values/host_list.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core {

/// A connection that the host has made for a sandbox.
struct outgoing_connection {
  std::shared_ptr<void> owner; ///< Keeps `socket` open.
  int socket = -1;
  /// The other end is the host's own proxy, which is to be sent plain HTTP with
  /// these further header lines.
  std::optional<std::string> proxy_headers;
};

/// Resolves a listed destination, and connects to one of the addresses that
/// `policy` allows, through the proxy that `host` names if there is one. Fails
/// as `refused` only if the policy allows none. The function blocks.
result<outgoing_connection> dial(const network_address& to, bool is_a_tunnel,
                                 const network_policy& policy,
                                 const environment& host,
                                 const std::stop_token& stop);

} // namespace troupe::core
