#pragma once

// Sandboxes that are made only to see what works here. Everything here blocks.

#include "cli/commands.hpp"
#include "flows/placement_report.hpp"

namespace troupe::core::cli {

/// Runs one command in a new sandbox, and returns once that sandbox is gone.
sandbox_reply run_once(sandbox_provider& provider, sandbox_spec spec,
                       const run_command& command, const std::stop_token& stop);

/// Starts one branch on the state folder's file system, and says how it got its
/// workspace. Returns nothing if the branch did not start.
std::optional<fork_way> try_fork(const std::string& provider,
                                 const sandbox_settings& settings,
                                 const services& outside,
                                 const environment& host,
                                 const std::stop_token& stop);

} // namespace troupe::core::cli
