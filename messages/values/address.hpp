#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>

namespace troupe::core {

/// A host and a TCP port.
struct network_address {
  std::string host;
  std::uint16_t port = 0;
};

/// Parses `HOST:PORT`. An IPv6 address must be in brackets.
inline std::optional<network_address> parse_address(std::string_view text) {
  const auto colon = text.rfind(':');
  if (colon == text.npos)
    return std::nullopt;
  auto host = text.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']'))
    host = host.substr(1, host.size() - 2);
  else if (host.find_first_of(":/") != host.npos)
    return std::nullopt;
  network_address made{std::string{host}};
  const auto* end = text.data() + text.size();
  const auto read = std::from_chars(text.data() + colon + 1, end, made.port);
  if (host.empty() || read.ec != std::errc{} || read.ptr != end)
    return std::nullopt;
  return made;
}

} // namespace troupe::core
