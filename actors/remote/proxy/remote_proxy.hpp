#pragma once

// The courier: a program, built into the library, that carries a guest's stream
// between machines as CAF messages over mutual TLS. It is a process of its own
// because a borrowed actor system cannot be given CAF's I/O module, and because
// it keeps the network away from the process that holds the keys.

#include <cstdint>
#include <string>

namespace troupe::core::remote_proxy {

/// Says why on standard error, and exits with 1.
[[noreturn]] void give_up(const std::string& why);

/// Publishes the actor that stands for the server's sandbox actor. Speaks
/// `wire::parcel`s on standard input and output, until its input ends.
[[noreturn]] void listen(const std::string& host, std::uint16_t port,
                         const std::string& certificates);

/// Is to its parent what a guest would be.
[[noreturn]] void connect(const std::string& host, std::uint16_t port,
                          const std::string& certificates);

struct credentials {
  std::string authority;
  std::string certificate;
  std::string key;
};

/// The files for a `role`, `server` or `client`. Gives up unless they can be
/// used.
credentials credentials_in(const std::string& folder, const std::string& role);

/// Writes those of both roles, and overwrites none.
void certify(const std::string& folder);

/// What TLS last complained of, if it has.
std::string last_tls_error();

} // namespace troupe::core::remote_proxy
