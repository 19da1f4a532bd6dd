#include "cli/terminal.hpp"

#include <atomic>

#include <fmt/format.h>
#include <poll.h>

#include "messages/text/text.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::cli {
namespace {

// The cursor rests on a blank row above the panel. So the panel can be erased
// without counting its rows, which a resize may have wrapped, and typed text
// lands on none of them. No terminal mode is left set, since `kill -9` could
// not undo it.
constexpr std::string_view erase_below = "\r\x1b[J";

std::mutex terminal_in_use;
std::atomic<bool> panel_is_shown = false;

} // namespace

bool is_in_the_background() {
  const auto foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground > 0 && foreground != ::getpgrp();
}

std::unique_lock<std::mutex> hold_terminal() {
  std::unique_lock held{terminal_in_use};
  if (panel_is_shown.exchange(false) && !is_in_the_background())
    write_all(STDERR_FILENO, erase_below);
  return held;
}

void print_note(std::string_view text) {
  const auto safe = printable(text);
  const auto held = hold_terminal();
  write_all(STDERR_FILENO, safe);
}

void show_panel(const std::vector<std::string>& rows, bool after_a_resize) {
  // Wrapping is turned off, so that a character that is wider than expected
  // adds no row.
  std::string bytes = "\x1b[?7l\r\x1b[K";
  // Writing over the old rows does not flicker, but keeps their wrapping.
  if (after_a_resize)
    bytes += erase_below;
  for (const auto& next : rows)
    bytes.append("\r\n").append(next).append("\x1b[K");
  bytes += fmt::format("\x1b[J\x1b[{}A\r\x1b[?7h", rows.size());
  // A frame that had to wait for a question's answer would be stale.
  const std::unique_lock held{terminal_in_use, std::try_to_lock};
  if (held && !rows.empty() && !is_in_the_background())
    panel_is_shown = write_all(STDERR_FILENO, bytes);
}

void leave_panel(const std::vector<std::string>& rows) {
  std::string bytes;
  for (const auto& next : rows)
    bytes.append(next).push_back('\n');
  const auto held = hold_terminal();
  write_all(STDERR_FILENO, bytes);
}

void exit_at_once(int status) {
  const std::unique_lock held{terminal_in_use, std::try_to_lock};
  if (pollfd room{STDERR_FILENO, POLLOUT, 0}; held && panel_is_shown &&
                                              !is_in_the_background() &&
                                              ::poll(&room, 1, 0) == 1)
    write_all(STDERR_FILENO, erase_below);
  ::_exit(status);
}

bool print_result(std::string_view text) {
  if (::isatty(STDOUT_FILENO) == 1 ? write_all(STDOUT_FILENO, printable(text))
                                   : write_all(STDOUT_FILENO, text))
    return true;
  print_note("troupe: error: cannot write the output: " + reason() + "\n");
  return false;
}

} // namespace troupe::core::cli
