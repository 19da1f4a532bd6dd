#pragma once

#include "messages/interfaces/clients.hpp"
#include "providers/sandboxes/remote/proxy_process.hpp"

namespace troupe::core {

/// The flows that attach through a courier. Each takes the server for its
/// guest. `on_open` is called, on another thread, once they are being served.
std::shared_ptr<sandbox_clients> clients_of(listening_proxy proxy,
                                            std::function<void()> on_open);

} // namespace troupe::core
