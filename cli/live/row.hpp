#pragma once

// One line of the live view, with its colours and its limit on width.

#include <string>
#include <vector>

namespace troupe::core::cli {

/// A text style. Each value is that style's code in an SGR escape sequence.
enum class text_style : std::uint8_t {
  plain = 0,
  bold = 1,
  faint = 2,
  red = 31,
  green = 32,
  yellow = 33,
  cyan = 36,
};

/// What a terminal can show.
struct screen {
  std::size_t columns = 80;
  std::size_t rows = 24;
  bool has_colour = true;
  bool has_unicode = true;
};

/// One line of the view, which never wraps. Control characters in added text
/// are spelt out.
class row {
public:
  row(const screen& on, std::size_t columns) : screen_(&on), room_(columns) {}

  /// Adds as much of `text` as fits while leaving `spare` columns.
  row& add(std::string_view text, text_style colour = text_style::plain,
           std::size_t spare = 0);

  /// Adds all of `text` or none of it.
  row& add_if_it_fits(std::string_view text,
                      text_style colour = text_style::plain);

  /// Pads until only `columns` are left.
  row& leave(std::size_t columns);

  std::size_t room() const { return room_; }
  const std::string& bytes() const { return bytes_; }

private:
  const screen* screen_;
  std::size_t room_;
  std::string bytes_;
};

} // namespace troupe::core::cli
