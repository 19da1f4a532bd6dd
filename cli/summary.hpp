#pragma once

// The last thing that a command which makes a run says, and its exit status.

#include "cli/commands.hpp"

namespace troupe::core::cli {

struct run_ending {
  run_result result;
  int signal = 0; ///< That cut it short, if any did.
  std::optional<std::chrono::nanoseconds> took;
  bool has_steps = false; ///< So it can be resumed and reported on.
};

/// Prints why nothing can be started.
int refuse(const arguments& given, const diagnostics& problems);

/// Prints a summary to standard error.
int sum_up(const arguments& given, const run_ending& ended);

/// The same, and prints the result.
int conclude(const arguments& given, const run_ending& ended);

} // namespace troupe::core::cli
