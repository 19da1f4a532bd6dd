#pragma once

// What a run freezes in its journal, so that `resume` does the same thing.

#include "actors/run_options.hpp"
#include "cli/commands.hpp"

namespace troupe::cli {

/// The variables of the host that look as if they hold keys.
secrets secrets_in(const environment& host);

/// The limits that were given, which a resume may give anew.
value frozen_limits(const arguments& given);

/// Adds the keys that the run's files hold or name to `found`.
value freeze(const arguments& given, const run_options& options,
             const environment& host, secrets& found);

/// Fills in all that `given` does not say, and enters the launch directory.
/// Gives `host` with the models' addresses that it has lost since.
result<environment> thaw(const value& settings, const environment& host,
                         arguments& given, run_options& options);

} // namespace troupe::cli
