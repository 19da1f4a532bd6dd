#pragma once

#include "cli/commands.hpp"
#include "messages/interfaces/sandbox_port.hpp"

namespace troupe::core::cli {

/// Blocks the signals that `run_attached` passes on. Call it before any thread
/// starts.
void block_forwarded_signals();

/// Runs a command on this process's standard streams, in a terminal if they are
/// one, and returns the status to exit with. No words mean a shell.
int run_attached(const std::shared_ptr<sandbox_port>& owned,
                 const std::vector<std::string>& words,
                 const environment& host);

} // namespace troupe::core::cli
