// Fuzzes the CSV reader. The input is read as a CSV file, and is also used as
// the cells of a file that this target writes.

#include <set>

#include "flows/csv.hpp"
#include "messages/text/text.hpp"
#include "tests/fuzz/fuzzing.hpp"

using namespace troupe::core;
using namespace troupe::core::fuzz;

namespace {

constexpr std::size_t most_rows = 250;

void ignore(const std::string&) {}

void check_rows(std::string_view text,
                const std::vector<std::string>& expected) {
  const auto rows = parse_csv(text, expected, most_rows, ignore);
  if (!rows)
    return require(!rows.error().message.empty(), "a refusal says why");
  require(rows->is_array() && rows->size() <= most_rows, "rows are bounded");
  std::size_t content = 0;
  for (const auto& row : *rows) {
    std::set<std::string_view> names;
    bool is_blank = true;
    for (const auto& [name, cell] : row.get_ref<const value::object_t&>()) {
      require(!name.empty() && names.insert(name).second,
              "each cell has a name of its own");
      const auto& held = cell.get_ref<const std::string&>();
      content += held.size();
      is_blank = is_blank && trim(held).empty();
    }
    require(!is_blank, "no row is blank");
  }
  require(content <= text.size(), "no content is invented");
}

/// A carriage return becomes a line feed, as the reader would make it.
std::string as_cell(std::string_view text) {
  std::string cell{text};
  std::replace(cell.begin(), cell.end(), '\r', '\n');
  return cell;
}

std::string in_quotes(std::string_view cell) {
  std::string written = "\"";
  for (const char next : cell)
    written.append(next == '"' ? 2 : 1, next);
  return written + '"';
}

void check_round_trip(std::string_view input) {
  const char delimiter = std::string_view{",;\t"}[input.size() % 3];
  auto text = std::string{"a"} + delimiter + "b\r\n";
  auto rows = value::array();
  while (!input.empty() && rows.size() < most_rows) {
    const auto a = as_cell(take_line(input));
    const auto b = as_cell(take_line(input));
    text.append(in_quotes(a)).append(1, delimiter).append(in_quotes(b));
    text += "\r\n";
    if (!trim(a).empty() || !trim(b).empty())
      rows.push_back({{"a", a}, {"b", b}});
  }
  const auto read = parse_csv(text, {"a", "b"}, most_rows, ignore);
  require(read && *read == rows, "quoted cells come back as they were");
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data,
                                      std::size_t size) {
  const auto text = as_text(data, size);
  check_rows(text, {});
  check_rows(text, {"a", "name"});
  check_round_trip(text);
  return 0;
}
