#pragma once

// Starts the remote proxy, the program that carries a sandbox's calls between
// machines. Everything here blocks.

#include <filesystem>

#include "messages/values/address.hpp"
#include "messages/values/result.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core {

inline constexpr std::string_view no_remote_proxy =
    "this troupe was built without CAF's I/O and OpenSSL modules";

/// The proxy's variables. The proxy faces the network, so it gets no key.
environment proxy_environment(const environment& host);

/// Makes an authority, and from it a certificate for servers and one for
/// clients.
result<void> make_certificates(const std::filesystem::path& folder,
                               const std::vector<std::string>& hosts,
                               const environment& host);

/// A proxy that listens for clients. It ends when `to_clients` is closed.
struct listening_proxy {
  pid_t id = -1;
  std::uint16_t port = 0;
  descriptor to_clients;
  descriptor from_clients;
};

result<listening_proxy>
start_listening(const network_address& address,
                const std::filesystem::path& certificates,
                const environment& host);

} // namespace troupe::core
