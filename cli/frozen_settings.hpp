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

/// Puts back into a stored run the secrets that `host` and the variables
/// `given_again` supply, and returns those.
result<secrets> recall_secrets(claimed_run& run, const bindings& given_again,
                               const environment& host);

/// Makes the run's launch directory the current one, and puts back the secrets
/// that `freeze` left out of its files. Returns them with those `known`.
result<secrets> enter_run(claimed_run& run, secrets known,
                          const bindings& given_again, const environment& host);

/// Fills in whatever the command line does not say. The result is `host`, with
/// each model address that the run had and `host` no longer sets.
result<environment> thaw(const value& settings, const environment& host,
                         const secrets& keys, arguments& given,
                         run_options& options);

} // namespace troupe::core::cli
