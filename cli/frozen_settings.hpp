#pragma once

// The settings that the command stores in a run's journal, so that `resume`
// loads the same workflow with the same options.

#include "cli/commands.hpp"
#include "runtime/launch.hpp"

namespace troupe::core::cli {

/// Reads each `--var`.
bindings read_variables(const arguments& given, diagnostics& problems);

/// The limits on the command line, which are the settings that a resume can
/// change.
value frozen_limits(const arguments& given);

/// The settings of a new run. Secrets that its files hold or name are added to
/// `found`.
value freeze(const arguments& given, const run_options& options,
             const environment& host, secrets& found);

/// Makes the run's launch directory the current one.
result<void> enter_launch_directory(const value& settings);

/// The secrets of `host`, and those that `freeze` left out of the run's files.
result<secrets> secrets_of_run(const value& settings, const environment& host);

/// Fills in whatever the command line does not say. The result is `host`, with
/// each model address that the run had and `host` no longer sets.
result<environment> thaw(const value& settings, const environment& host,
                         const secrets& keys, arguments& given,
                         run_options& options);

} // namespace troupe::core::cli
