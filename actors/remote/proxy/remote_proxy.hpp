#pragma once

// The remote proxy is a program, embedded in the library, that carries a
// guest's stream between machines as CAF messages over mutual TLS. It is a
// separate process because a borrowed actor system cannot be given CAF's I/O
// module, and because that keeps the network away from the process that holds
// the keys.

#include <cstdint>
#include <string>
#include <vector>

namespace troupe::core::remote_proxy {

/// Writes `why` to standard error, and exits with status 1.
[[noreturn]] void give_up(const std::string& why);

/// Publishes the actor that stands for the server's sandbox actor. The proxy
/// then exchanges `wire::proxy_frame`s with its parent on standard input and
/// output, until the input ends.
[[noreturn]] void listen(const std::string& host, std::uint16_t port,
                         const std::string& certificates);

/// Connects to a server. To its parent, the proxy then looks like a guest.
[[noreturn]] void connect(const std::string& host, std::uint16_t port,
                          const std::string& certificates);

struct credentials {
  std::string authority;
  std::string certificate;
  std::string key;
};

/// The files of a `role`, which is `server` or `client`. Exits if they cannot
/// be used.
credentials credentials_in(const std::string& folder, const std::string& role);

/// Writes the credentials of both roles into `folder`, and overwrites no file.
/// The server's certificate is for `hosts`.
void certify(const std::string& folder, const std::vector<std::string>& hosts);

/// Has `connect` refuse a server whose certificate lacks this name or address.
void expect_server(std::string name);

/// The latest TLS error, or empty text if there was none.
std::string last_tls_error();

} // namespace troupe::core::remote_proxy
