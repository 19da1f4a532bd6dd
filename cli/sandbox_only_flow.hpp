#pragma once

#include "cli/commands.hpp"

namespace troupe::core::cli {

/// Whether a file, an option or the user's defaults say where tools run.
bool names_a_place(const arguments& given);

/// For a command that wants a sandbox and no steps: the user's workflow, or
/// else one that leaves everything to the options.
config::loaded load_for_its_sandbox(arguments& given);

} // namespace troupe::core::cli
