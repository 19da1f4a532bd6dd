#pragma once

// What a command prints when its run ends. Each function returns the command's
// exit status.

#include "cli/commands.hpp"

namespace troupe::core::cli {

struct run_ending {
  run_result result;
  int signal = 0; ///< The signal that cut the run short, or 0.
  std::optional<std::chrono::nanoseconds> took;
  /// Only a run with steps can be resumed or reported on.
  bool has_steps = false;
};

/// Prints why nothing can be started.
int refuse(const arguments& given, const diagnostics& problems);

/// Prints a summary to standard error.
int sum_up(const arguments& given, const run_ending& ended);

/// Prints the result to standard output, and then the summary.
int conclude(const arguments& given, const run_ending& ended);

} // namespace troupe::core::cli
