#pragma once

// What the command adds to a run: signals, approvals at the terminal, progress
// lines and the live view.

#include "cli/summary.hpp"
#include "runtime/launch.hpp"

namespace troupe::core::cli {

/// Launches a run with the files and limits that the command line names, and
/// waits for its end. It prints only progress. If it fails, nothing was
/// started. `has_steps` is false for `bench`, `mcp` and `serve`, which have no
/// workflow to show, resume or report on.
tl::expected<run_ending, diagnostics> run_in_foreground(launch_request request,
                                                        const arguments& given,
                                                        const environment& host,
                                                        bool has_steps = false);

/// Runs a workflow in the foreground, prints its result and summary, and gives
/// the exit status.
int run_workflow(launch_request request, const arguments& given,
                 const environment& host);

} // namespace troupe::core::cli
