// `troupe mcp`: offers a sandbox's tools to an MCP client on stdio.

#include "cli/serve_sandbox.hpp"
#include "providers/mcp/stdio_server.hpp"

namespace troupe::core::cli {

int mcp(arguments& given, const environment& host) {
  auto run_on = placement_to_serve(given);
  if (!run_on)
    return refuse(given, run_on.error());
  return serve_sandbox("mcp", std::move(*run_on),
                       mcp_client_on_stdio(TROUPE_VERSION), given, host);
}

} // namespace troupe::core::cli
