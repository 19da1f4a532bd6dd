#pragma once

// What `run`, `resume` and `bench` share: carrying a run out.

#include "actors/base/run_options.hpp"
#include "cli/summary.hpp"
#include "providers/journal/journal.hpp"

namespace troupe::core::cli {

struct foreground_run {
  std::shared_ptr<const core::flow> flow;
  run_options options;
  line_codec codec;
  std::shared_ptr<journal> kept; ///< Only a benchmark can do without.
  bool has_steps = false; ///< Of a workflow, as `bench` and `serve` have not.
};

/// Prints only progress. If it fails, nothing was started.
tl::expected<run_ending, diagnostics>
run_in_foreground(foreground_run planned, const arguments& given,
                  const environment& host);

/// Carries out and concludes. Gives the exit status; if that is
/// `exit_bad_input`, nothing was started.
int run_and_conclude(foreground_run planned, const arguments& given,
                     const environment& host);

} // namespace troupe::core::cli
