#include "cli/list_output.hpp"

#include <fmt/chrono.h>

#include "cli/terminal.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::cli {
namespace {

std::string as_table(const std::vector<table_row>& rows) {
  std::vector<std::size_t> widths(rows.front().size());
  for (const auto& cells : rows)
    for (std::size_t at = 0; at + 1 < cells.size(); ++at)
      widths[at] = std::max(widths[at], cells[at].size() + 2);
  std::string table;
  for (const auto& cells : rows) {
    for (std::size_t at = 0; at < cells.size(); ++at) {
      auto cell = printable(cells[at]);
      std::replace(cell.begin(), cell.end(), '\n', ' ');
      table += fmt::format("{:<{}}", cell, widths[at]);
    }
    table += '\n';
  }
  return table;
}

} // namespace

std::string local_time(std::time_t when) {
  // A damaged record must not take the whole list with it.
  return when <= 0 || when > 250'000'000'000
             ? "-"
             : fmt::format("{:%Y-%m-%d %H:%M}", fmt::localtime(when));
}

int print_list(const arguments& given, const value& list,
               const std::vector<table_row>& rows, std::string_view if_empty) {
  if (!given.json && list.empty()) {
    print_note(if_empty);
    return exit_succeeded;
  }
  return print_result(given.json ? to_json(list) + "\n" : as_table(rows))
             ? exit_succeeded
             : exit_failed;
}

} // namespace troupe::core::cli
