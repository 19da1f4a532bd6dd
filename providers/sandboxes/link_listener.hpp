#pragma once

#include <filesystem>

#include <sys/socket.h>
#include <sys/un.h>

#include "providers/guest/protocol.hpp"
#include "providers/io/descriptor.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core {

/// Listens in a folder that a container has mounted, for its guest's one
/// connection. Whoever owns the listener drops it when the guest greets, by
/// either way, which is before any command runs. Only the I/O thread may use
/// it.
class link_listener {
public:
  /// If the socket cannot be made, the guest keeps to its standard streams.
  link_listener(io::event_loop& loop, const std::filesystem::path& folder,
                std::function<void(descriptor)> on_connection)
      : socket_(
            ::socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0)) {
    // An address holds only 108 bytes, so the folder goes by its descriptor.
    const descriptor opened{::open(folder.c_str(), O_PATH | O_CLOEXEC)};
    sockaddr_un address{.sun_family = AF_UNIX};
    opened.path()
        .append("/")
        .append(wire::link_socket)
        .copy(address.sun_path, sizeof address.sun_path - 1);
    ::unlink(address.sun_path);
    if (::bind(socket_.get(), reinterpret_cast<sockaddr*>(&address),
               sizeof address) != 0 ||
        ::listen(socket_.get(), 1) != 0)
      return;
    watcher_
        .emplace(loop, socket_.get(),
                 [this, on_connection = std::move(on_connection)](int) {
                   on_connection(descriptor{::accept4(socket_.get(), nullptr,
                                                      nullptr, SOCK_CLOEXEC)});
                 })
        .want(UV_READABLE);
  }

private:
  descriptor socket_;
  std::optional<io::watcher> watcher_;
};

} // namespace troupe::core
