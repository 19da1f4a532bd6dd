#pragma once

#include "messages/interfaces/clients.hpp"

namespace troupe::core {

/// The MCP client at this process's standard input and output. Its end waits
/// a moment for the client to take its last answers.
std::shared_ptr<sandbox_clients> mcp_client_on_stdio(std::string version);

} // namespace troupe::core
