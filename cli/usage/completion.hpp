#pragma once

// Each shell's script only passes the words so far back to troupe, so what is
// offered is worked out once, and never falls behind the commands.

#include "cli/usage/grammar.hpp"

namespace troupe::core::cli {

inline constexpr std::string_view asks_for_completions = "--complete";

/// One a line, for the last of `words`. With none, the shell offers files.
int print_completions(const grammar& known,
                      const std::vector<std::string>& words,
                      const arguments& given, const environment& host);

} // namespace troupe::core::cli
