#pragma once

// What `mcp` and `serve` share: a run whose one step offers its sandbox to
// other programs.

#include "cli/commands.hpp"
#include "cli/summary.hpp"
#include "messages/interfaces/clients.hpp"

namespace troupe::core::cli {

/// Loads the placement to serve, and refuses one that a server cannot offer.
tl::expected<placement_request, diagnostics>
placement_to_serve(arguments& given);

/// Serves the sandbox until the run ends. Returns the command's exit status.
int serve_sandbox(const char* name, placement_request run_on,
                  const std::shared_ptr<sandbox_clients>& to,
                  const arguments& given, const environment& host);

} // namespace troupe::core::cli
