#pragma once

// Turns what a program drew for a terminal into the text that it left there.
// The guest and the shell adapter share this.

#include <cstdint>
#include <utility>
#include <vector>

#include "providers/guest/file_lines.hpp"

namespace troupe::core::guest {

/// Removes escape codes from a stream, and keeps only the last state of a line
/// that is redrawn. Columns are not tracked: text that follows a return to a
/// line's start replaces the whole line.
class terminal_text {
public:
  /// A terminal makes every line end CRLF, so there the CR means nothing. From
  /// a pipe it is part of the output.
  explicit terminal_text(bool keeps_crlf = true) : keeps_crlf_(keeps_crlf) {}

  /// Calls `emit` with any text that is too far back to be redrawn.
  template <class Emit>
  void feed(std::string_view bytes, Emit emit) {
    if (state_ == state::text && !at_line_start_ && below_.empty() &&
        std::ranges::all_of(std::string_view{"\r\x1b\b"}, [&](char control) {
          return bytes.find(control) == bytes.npos;
        }))
      held_ += bytes;
    else
      for (const char next : bytes)
        take(next);
    if (held_.size() > 4 * reach) {
      const auto done = held_.size() - reach;
      emit(std::string_view{held_}.substr(0, done));
      held_.erase(0, done);
    }
  }

  /// Returns all the text that has not been emitted. If more may follow, the
  /// first bytes of a character wait for the rest.
  std::string flush(bool more_may_follow = false) {
    while (!below_.empty())
      end_line();
    const auto done = held_.size() - (more_may_follow ? unfinished_bytes() : 0);
    auto text = std::exchange(held_, held_.substr(done));
    text.resize(done);
    return text;
  }

private:
  enum class state : std::uint8_t { text, escape, sequence, title };

  /// How far back a redraw may reach, in bytes.
  static constexpr std::size_t reach = 16 * 1024;
  static constexpr std::size_t most_rows = 200;

  /// How many bytes at the end begin a character and do not finish it.
  std::size_t unfinished_bytes() const {
    for (std::size_t size = 1; size < 4 && size <= held_.size(); ++size)
      if (const char next = held_[held_.size() - size];
          !continues_a_character(next)) {
        const auto first = static_cast<unsigned char>(next);
        const std::size_t more = first >= 0xF0 ? 3 : first >= 0xE0 ? 2 : 1;
        return first >= 0xC2 && size <= more ? size : 0;
      }
    return 0;
  }

  void take(char next) {
    // A line end closes a code that was never finished, so that it cannot
    // swallow the output.
    if (next == '\n')
      state_ = state::text;
    if (next == '\x1b') {
      state_ = state::escape;
      amount_ = 0;
    } else if (state_ == state::text) {
      take_text(next);
    } else if (state_ == state::escape) {
      state_ = next == '['                  ? state::sequence
               : next == ']' || next == 'P' ? state::title
               : next >= ' ' && next <= '/' ? state::escape
                                            : state::text;
    } else if (state_ == state::title) {
      state_ = next == '\a' || ++amount_ > 2048 ? state::text : state_;
    } else if (next >= '0' && next <= '9') {
      amount_ = std::min(amount_ * 10 + static_cast<std::size_t>(next - '0'),
                         most_rows);
    } else if (next < ' ' || next > '?') {
      state_ = state::text;
      obey(next);
    }
  }

  void take_text(char next) {
    if (next == '\r') {
      at_line_start_ = true;
    } else if (next == '\n') {
      if (after_return_ && keeps_crlf_)
        held_ += '\r';
      end_line();
    } else if (next == '\b') {
      rub_out();
    } else {
      if (std::exchange(at_line_start_, false))
        erase_line();
      held_ += next;
    }
    after_return_ = next == '\r';
  }

  void obey(char command) {
    after_return_ = false;
    const auto times = std::max<std::size_t>(amount_, 1);
    if (command == 'A' || command == 'F')
      for (std::size_t row = 0; row < times && go_up();)
        ++row;
    else if (command == 'B' || command == 'E')
      for (std::size_t row = 0; row < times && !below_.empty(); ++row)
        end_line();
    else if (command == 'D')
      for (std::size_t column = 0; column < times; ++column)
        rub_out();
    else if (command == 'G' && times == 1)
      at_line_start_ = true;
    if (command == 'J' && amount_ == 0)
      below_.clear();
    if ((command == 'K' && amount_ > 0) ||
        ((command == 'K' || command == 'J') && amount_ == 0 && at_line_start_))
      erase_line();
  }

  void erase_line() { held_.erase(start_of_line(held_, held_.size())); }

  void rub_out() {
    if (at_line_start_ || held_.empty() || held_.back() == '\n')
      return;
    while (held_.size() > 1 && continues_a_character(held_.back()) &&
           held_[held_.size() - 2] != '\n')
      held_.pop_back();
    held_.pop_back();
  }

  void end_line() {
    held_ += '\n';
    at_line_start_ = !below_.empty();
    if (at_line_start_) {
      held_ += below_.back();
      below_.pop_back();
    }
  }

  bool go_up() {
    constexpr std::size_t longest_row = 2048;
    const auto from = held_.size() - std::min(held_.size(), longest_row);
    const auto end = std::string_view{held_}.substr(from).rfind('\n');
    if (end == std::string_view::npos || below_.size() >= most_rows)
      return false;
    below_.push_back(held_.substr(from + end + 1));
    held_.erase(from + end);
    return at_line_start_ = true;
  }

  bool keeps_crlf_;
  state state_ = state::text;
  std::size_t amount_ = 0;
  bool at_line_start_ = false;
  bool after_return_ = false;
  std::string held_; ///< Ends with the cursor's line.
  /// The lines beneath the cursor, with the nearest last.
  std::vector<std::string> below_;
};

} // namespace troupe::core::guest
