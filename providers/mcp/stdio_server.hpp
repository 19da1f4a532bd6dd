#pragma once

#include "messages/interfaces/clients.hpp"

namespace troupe::core {

/// Serves the MCP client on this process's standard input and output.
/// Destroying the result waits briefly for the client to read its last answers.
std::shared_ptr<sandbox_clients> mcp_client_on_stdio(std::string version);

} // namespace troupe::core
