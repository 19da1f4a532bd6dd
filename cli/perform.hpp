#pragma once

// What `run` and `resume` share: carrying a run out, and reporting it.

#include "actors/run_options.hpp"
#include "cli/commands.hpp"
#include "providers/store/journal.hpp"

namespace troupe::core::cli {

struct performance {
  std::shared_ptr<const flow> whole;
  run_options options;
  line_codec codec;
  std::shared_ptr<journal> kept;
};

/// Gives the exit status. If it is `exit_bad_input`, nothing was started.
int perform(performance planned, const arguments& given,
            const environment& host);

/// Prints why nothing can be started, and gives the exit status.
int refuse(const arguments& given, const diagnostics& problems);

/// Prints the result and a summary, and gives the exit status.
int report(const arguments& given, const run_result& result, int signal);

} // namespace troupe::core::cli
