#pragma once

#include "messages/interfaces/clients.hpp"
#include "providers/sandboxes/remote/proxy_process.hpp"

namespace troupe::core {

/// The clients that attach through a remote proxy. Each takes the server for
/// its guest. `on_open` is called, on another thread, once clients are being
/// served. The result's destructor waits for the proxy to end, so an actor must
/// not hold the last reference.
std::shared_ptr<sandbox_clients> clients_of(listening_proxy proxy,
                                            std::function<void()> on_open);

} // namespace troupe::core
