#pragma once

// The hosts that a sandbox may reach, as `network` lists them.

#include <vector>

#include "messages/values/address.hpp"
#include "messages/values/result.hpp"

namespace troupe::core {

/// Parses `HOST` or `HOST:PORT`, and gives port 0 for the first. The host comes
/// out in its one canonical spelling.
result<network_address> parse_destination(std::string_view written);

/// Writes a destination as a URL would.
std::string authority_of(const network_address& destination);

bool is_ip_address(const std::string& host);

/// Returns false for a loopback, link-local, private or otherwise special
/// address, in whichever family it is wrapped.
bool is_public_address(const std::string& address);

/// One entry of a list. It covers every port if its own is 0.
struct host_rule {
  static result<host_rule> parse(std::string_view written);

  bool covers(const network_address& wanted) const;
  std::string written() const;

  network_address to;
  bool is_for_subdomains = false; ///< The entry began with `*.`.
};

struct network_policy {
  bool lists(const network_address& wanted) const;

  bool is_open = false; ///< Every host may be reached.
  std::vector<host_rule> hosts;
};

std::string comma_separated(const std::vector<host_rule>& hosts);

} // namespace troupe::core
