#pragma once

#include "cli/usage/grammar.hpp"

namespace troupe::core::cli {

/// Prints the manual page, troupe(1), in roff.
int print_manual(const grammar& known);

} // namespace troupe::core::cli
