#pragma once

#include "messages/interfaces/tool_server.hpp"
#include "providers/io/environment.hpp"
#include "providers/io/http.hpp"

namespace troupe::core {

/// Makes a client of the MCP server that `settings` describes. The client uses
/// HTTP if there is a `url`, and otherwise the standard streams of `command`.
/// `http` must last until `stop` has called back. Dropping the client also
/// stops it, but leaves an HTTP session to expire.
std::shared_ptr<tool_server> mcp_server(io::event_loop& loop,
                                        io::http_client& http,
                                        mcp_settings settings,
                                        const environment& host);

} // namespace troupe::core
