#include "messages/values/host_list.hpp"

#include <algorithm>
#include <array>

#include <arpa/inet.h>
#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// An IPv6 address. One of IPv4 is mapped into that family.
using ip_bytes = std::array<unsigned char, 16>;

constexpr ip_bytes mapped_prefix{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0xFF, 0xFF};

std::optional<ip_bytes> bytes_of_address(const std::string& text) {
  auto bytes = mapped_prefix;
  if (text.find('\0') == text.npos &&
      (::inet_pton(AF_INET, text.c_str(), &bytes[12]) == 1 ||
       ::inet_pton(AF_INET6, text.c_str(), bytes.data()) == 1))
    return bytes;
  return std::nullopt;
}

bool has_prefix(const ip_bytes& address, const ip_bytes& prefix) {
  return std::equal(prefix.begin(), prefix.begin() + 12, address.begin());
}

std::string canonical_text(const ip_bytes& address) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  const bool is_v4 = has_prefix(address, mapped_prefix);
  ::inet_ntop(is_v4 ? AF_INET : AF_INET6, &address[is_v4 ? 12 : 0], text.data(),
              text.size());
  return text.data();
}

/// The ranges are those of IANA's registry of special-purpose addresses.
bool is_public_v4(const unsigned char* bytes) {
  constexpr std::array<std::pair<std::uint32_t, unsigned>, 13> special{
      {{0x00000000, 8},
       {0x0A000000, 8},
       {0x64400000, 10},
       {0x7F000000, 8},
       {0xA9FE0000, 16},
       {0xAC100000, 12},
       {0xC0000000, 24},
       {0xC0000200, 24},
       {0xC0A80000, 16},
       {0xC6120000, 15},
       {0xC6336400, 24},
       {0xCB007100, 24},
       {0xE0000000, 3}}};
  std::uint32_t address = 0;
  for (int at = 0; at < 4; ++at)
    address = (address << 8U) | bytes[at];
  return std::ranges::none_of(special, [&](const auto& range) {
    return (address ^ range.first) >> (32 - range.second) == 0;
  });
}

/// A resolver reads a name that ends in a number, such as `0x7f.1`, as an
/// address.
bool is_host_name(std::string_view name) {
  const auto last = name.substr(name.rfind('.') + 1);
  return !last.empty() && name.size() <= 253 && name.front() != '.' &&
         name.find("..") == name.npos &&
         name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") ==
             name.npos &&
         last.find_first_not_of("0123456789") != last.npos &&
         !last.starts_with("0x");
}

} // namespace

result<network_address> parse_destination(std::string_view written) {
  const auto with_port = parse_address(written);
  if (with_port && with_port->port == 0)
    return fail("a port is a number from 1 to 65535");
  if (written.starts_with('[') && written.ends_with(']'))
    written = written.substr(1, written.size() - 2);
  auto made = with_port.value_or(network_address{std::string{written}});
  if (const auto address = bytes_of_address(made.host)) {
    made.host = canonical_text(*address);
    return made;
  }
  made.host = lowercase(made.host);
  if (made.host.ends_with('.'))
    made.host.pop_back();
  if (!is_host_name(made.host))
    return fail(written.find('/') != written.npos
                    ? "give a host alone, with no scheme, path or range"
                    : "write NAME, *.NAME or ADDRESS in ASCII, with :PORT if "
                      "you want only that port");
  return made;
}

std::string authority_of(const network_address& destination) {
  const auto& host = destination.host;
  auto text = host.find(':') == host.npos ? host : "[" + host + "]";
  return destination.port == 0 ? text
                               : fmt::format("{}:{}", text, destination.port);
}

bool is_ip_address(const std::string& host) {
  return bytes_of_address(host).has_value();
}

bool is_public_address(const std::string& address) {
  const auto found = bytes_of_address(address);
  if (!found)
    return false;
  const auto& bytes = *found;
  constexpr ip_bytes nat64_prefix{0, 0x64, 0xFF, 0x9B};
  if (has_prefix(bytes, mapped_prefix) || has_prefix(bytes, nat64_prefix))
    return is_public_v4(&bytes[12]);
  const unsigned first = bytes[0] * 256U + bytes[1];
  const unsigned second = bytes[2] * 256U + bytes[3];
  if (first == 0x2002) // 6to4
    return is_public_v4(&bytes[2]);
  return first >> 13U == 1 &&
         !(first == 0x2001 && (second < 0x200 || second == 0xDB8));
}

result<host_rule> host_rule::parse(std::string_view written) {
  written = trim(written);
  const bool is_wild = written.starts_with("*.");
  return parse_destination(written.substr(is_wild ? 2 : 0))
      .and_then([&](network_address to) -> result<host_rule> {
        if (is_wild && is_ip_address(to.host))
          return fail("an address has no subdomains");
        return host_rule{std::move(to), is_wild};
      });
}

bool host_rule::covers(const network_address& wanted) const {
  return (to.port == 0 || to.port == wanted.port) &&
         (is_for_subdomains ? wanted.host.ends_with("." + to.host)
                            : wanted.host == to.host);
}

std::string host_rule::written() const {
  return (is_for_subdomains ? "*." : "") + authority_of(to);
}

bool network_policy::lists(const network_address& wanted) const {
  return is_open || std::ranges::any_of(hosts, [&](const host_rule& rule) {
           return rule.covers(wanted);
         });
}

std::string comma_separated(const std::vector<host_rule>& hosts) {
  std::string all;
  for (const auto& rule : hosts)
    all.append(all.empty() ? "" : ", ").append(rule.written());
  return all;
}

} // namespace troupe::core
