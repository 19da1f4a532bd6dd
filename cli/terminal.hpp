#pragma once

// All that the command prints for a person. It goes to standard error, and
// whatever it holds stays text.

#include <mutex>

#include "messages/values/diagnostic.hpp"

namespace troupe::core::cli {

void print_note(std::string_view text);

/// Keeps other threads from printing, as while a question is on the screen.
std::unique_lock<std::mutex> hold_terminal();

/// `FILE:LINE:COLUMN: error: what`, the line itself, and the hint.
std::string render(const diagnostic& problem);

void print_problems(const diagnostics& problems);

/// To standard output: byte for byte, unless that is a terminal. False, after
/// saying why, if it could not be written.
bool print_result(std::string_view text);

} // namespace troupe::core::cli
