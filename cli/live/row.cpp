#include "cli/live/row.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core::cli {
namespace {

std::string on_one_line(std::string_view text) {
  auto safe = printable(text);
  std::ranges::replace(safe, '\n', ' ');
  std::ranges::replace(safe, '\t', ' ');
  return safe;
}

} // namespace

row& row::add(std::string_view text, text_style colour, std::size_t spare) {
  const auto room = room_ - std::min(spare, room_);
  if (room == 0 || text.empty())
    return *this;
  auto line = on_one_line(text);
  auto kept = within_columns(line, room);
  if (kept.bytes < line.size()) {
    kept = within_columns(line, room - 1);
    line.resize(kept.bytes);
    line += screen_->has_unicode ? "…" : "~";
    ++kept.columns;
  }
  room_ -= kept.columns;
  bytes_ +=
      colour == text_style::plain || !screen_->has_colour
          ? line
          : fmt::format("\x1b[{}m{}\x1b[m", static_cast<int>(colour), line);
  return *this;
}

row& row::add_if_it_fits(std::string_view text, text_style colour) {
  const auto line = on_one_line(text);
  return within_columns(line, room_).bytes < line.size() ? *this
                                                         : add(line, colour);
}

row& row::leave(std::size_t columns) {
  return add(std::string(room_ - std::min(columns, room_), ' '));
}

} // namespace troupe::core::cli
