#pragma once

// What `run`, `resume` and `bench` share: carrying a run out, and reporting it.

#include "actors/run_options.hpp"
#include "cli/commands.hpp"
#include "providers/store/journal.hpp"

namespace troupe::core::cli {

struct performance {
  std::shared_ptr<const flow> whole;
  run_options options;
  line_codec codec;
  std::shared_ptr<journal> kept; ///< Only a benchmark can do without.
};

struct run_ending {
  run_result result;
  int signal = 0; ///< That cut it short, if any did.
};

/// Prints only progress. If it fails, nothing was started.
tl::expected<run_ending, diagnostics>
carry_out(performance planned, const arguments& given, const environment& host);

/// Carries out and reports. Gives the exit status; if that is `exit_bad_input`,
/// nothing was started.
int perform(performance planned, const arguments& given,
            const environment& host);

/// Prints why nothing can be started, and gives the exit status.
int refuse(const arguments& given, const diagnostics& problems);

/// Prints a summary to standard error, and gives the exit status.
int sum_up(const arguments& given, const run_result& result, int signal,
           bool can_resume);

/// The same, and prints the result.
int report(const arguments& given, const run_result& result, int signal);

} // namespace troupe::core::cli
