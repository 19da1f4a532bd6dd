#pragma once

// How the commands that list runs and sandboxes print their lists.

#include <ctime>

#include "cli/commands.hpp"

namespace troupe::core::cli {

using table_row = std::vector<std::string>;

/// Formats a time in the local zone, or gives `-` if it is implausible.
std::string local_time(std::time_t when);

/// Prints `list` under `--json`, and otherwise `rows` as a table whose first
/// row is its heading. Returns the command's exit status.
int print_list(const arguments& given, const value& list,
               const std::vector<table_row>& rows, std::string_view if_empty);

} // namespace troupe::core::cli
