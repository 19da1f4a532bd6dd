#pragma once

// Loads a flow for `bench`, `mcp` and `serve`, which need a sandbox and run no
// steps.

#include "cli/commands.hpp"

namespace troupe::core::cli {

/// Returns whether a file, an option or the user's defaults say where tools
/// run.
bool names_a_place(const arguments& given);

/// Loads the user's workflow or, if none is named, a flow that leaves
/// everything to the options.
config::loaded load_for_its_sandbox(arguments& given);

} // namespace troupe::core::cli
