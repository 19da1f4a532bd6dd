#pragma once

// All that the command prints for a person. It goes to standard error, and
// whatever it holds stays text.

#include <mutex>

#include "messages/values/diagnostic.hpp"

namespace troupe::core::cli {

void print_note(std::string_view text);

/// Erases the panel and keeps other threads from printing, as while a question
/// is on the screen.
std::unique_lock<std::mutex> hold_terminal();

bool is_in_the_background();

inline constexpr std::size_t rows_above_the_panel = 1;

/// Puts these `row`s below all that has been printed, in place of the last
/// ones.
void show_panel(const std::vector<std::string>& rows, bool after_a_resize);

/// The same, for good.
void leave_panel(const std::vector<std::string>& rows);

/// Erases the panel if that takes no waiting.
[[noreturn]] void exit_at_once(int status);

void print_problems(const diagnostics& problems);

/// To standard output: byte for byte, unless that is a terminal. False, after
/// saying why, if it could not be written.
bool print_result(std::string_view text);

} // namespace troupe::core::cli
