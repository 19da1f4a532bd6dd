#pragma once

// What a run freezes in its journal, so that `resume` does the same thing.

#include "actors/base/run_options.hpp"
#include "cli/commands.hpp"

namespace troupe::core::cli {

/// The limits that were given, which a resume may give anew.
value frozen_limits(const arguments& given);

/// Adds the keys that the run's files hold or name to `found`.
value freeze(const arguments& given, const run_options& options,
             const environment& host, secrets& found);

/// Enters the launch directory, and gives every key that the run knew of.
result<secrets> return_to(const value& settings, const environment& host);

/// Fills in all that `given` does not say.
/// Gives `host` with the models' addresses that it has lost since.
result<environment> thaw(const value& settings, const environment& host,
                         const secrets& keys, arguments& given,
                         run_options& options);

} // namespace troupe::core::cli
