#pragma once

// All of the command's output goes through these functions. The panel is the
// live view's area at the foot of the terminal.

#include <mutex>

#include "messages/values/diagnostic.hpp"

namespace troupe::core::cli {

/// Prints text for a person to standard error, with control characters spelt
/// out.
void print_note(std::string_view text);

/// Erases the panel and keeps other threads from printing, for example while a
/// question is on the screen.
std::unique_lock<std::mutex> hold_terminal();

bool is_in_the_background();

inline constexpr std::size_t rows_above_the_panel = 1;

/// Draws the panel below everything that has been printed, replacing the
/// previous panel.
void show_panel(const std::vector<std::string>& rows, bool after_a_resize);

/// Replaces the panel with rows that stay on the screen.
void leave_panel(const std::vector<std::string>& rows);

/// Ends the process. The panel is erased first if that needs no waiting.
[[noreturn]] void exit_at_once(int status);

void print_problems(const diagnostics& problems);

/// Prints to standard output, byte for byte unless that is a terminal. If the
/// write fails, says why and returns false.
bool print_result(std::string_view text);

} // namespace troupe::core::cli
