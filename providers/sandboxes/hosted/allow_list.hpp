#pragma once

#include "messages/interfaces/catalogue.hpp"

namespace troupe::core::hosted {

/// `network`'s list, as vendors take one.
struct allow_list {
  explicit allow_list(const sandbox_settings& settings) {
    for (const auto& rule : settings.allowed_hosts) {
      const auto& host = rule.to.host;
      has_a_port = has_a_port || rule.to.port != 0;
      if (is_ip_address(host))
        ranges.push_back(host + (host.find(':') == host.npos ? "/32" : "/128"));
      else
        names.push_back(rule.written());
    }
  }

  bool empty() const { return names.empty() && ranges.empty(); }

  /// No vendor can hold a host to one port.
  void object_to_ports(std::vector<objection>& found) const {
    if (has_a_port)
      found.push_back({"network", "its list of hosts takes no ports"});
  }

  std::vector<std::string> names;
  std::vector<std::string> ranges;
  bool has_a_port = false;
};

} // namespace troupe::core::hosted
