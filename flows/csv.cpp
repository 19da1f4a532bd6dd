#include "flows/csv.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t most_columns = 16384;
constexpr std::size_t most_cells = 100'000'000;
constexpr std::size_t rows_sampled = 200;

/// `cell_weight` is roughly the memory that an empty cell takes. The other two
/// constants bound the memory of all rows.
constexpr std::size_t cell_weight = 80;
constexpr std::size_t memory_for_any_file = 256 * 1024 * 1024;
constexpr std::size_t memory_per_byte = 256;

/// No text holds a NUL, so with this delimiter each line is one cell.
constexpr char no_delimiter = '\0';

struct row {
  std::vector<std::string> cells;
  std::size_t line = 0;

  std::size_t filled() const {
    return static_cast<std::size_t>(
        std::count_if(cells.begin(), cells.end(),
                      [](const auto& cell) { return !trim(cell).empty(); }));
  }

  /// A spreadsheet pads a title with empty cells.
  bool could_be_a_title() const {
    return filled() == 1 && !trim(cells.front()).empty();
  }
};

class row_reader {
public:
  row_reader(std::string_view text, char delimiter)
      : text_(text), delimiter_(delimiter) {}

  /// Returns the next row that is not blank, or nothing at the end or after a
  /// failure.
  std::optional<row> next() {
    while (!text_.empty() && !failure) {
      row read{.line = line_};
      do
        read.cells.push_back(cell());
      while (take(delimiter_) && read.cells.size() <= most_columns);
      if (!text_.empty() && !take_line_end())
        stop(read.line, "has too many columns");
      if (!failure && read.filled() > 0)
        return read;
    }
    return std::nullopt;
  }

  std::optional<error> failure;
  /// Text has followed a closing quote, as it does under the wrong delimiter.
  bool is_misquoted = false;

private:
  bool take(char wanted) {
    const bool there = text_.starts_with(wanted);
    text_.remove_prefix(there ? 1 : 0);
    return there;
  }

  bool take_line_end() {
    const bool carriage_return = take('\r');
    const bool there = take('\n') || carriage_return;
    line_ += there ? 1 : 0;
    return there;
  }

  std::string cell() {
    std::string content;
    const auto start = text_.find_first_not_of(' ');
    const bool is_quoted =
        start != std::string_view::npos && text_[start] == '"';
    if (is_quoted) {
      text_.remove_prefix(start + 1);
      content = quoted();
    }
    const std::array<char, 3> ends{'\r', '\n', delimiter_};
    const auto rest =
        text_.substr(0, text_.find_first_of({ends.data(), ends.size()}));
    text_.remove_prefix(rest.size());
    if (trim(rest).empty())
      return content;
    is_misquoted = is_misquoted || is_quoted;
    return content.append(rest);
  }

  std::string quoted() {
    const auto opened_on = line_;
    std::string content;
    while (!text_.empty()) {
      if (take_line_end()) {
        content += '\n';
      } else if (take('"')) {
        if (!take('"'))
          return content;
        content += '"';
      } else {
        content += text_.front();
        text_.remove_prefix(1);
      }
    }
    stop(opened_on, "opens a quote that is never closed");
    return content;
  }

  void stop(std::size_t line, std::string_view why) {
    if (!failure)
      failure = error{.message = fmt::format("line {} {}", line, why)};
  }

  std::string_view text_;
  char delimiter_;
  std::size_t line_ = 1;
};

struct layout {
  char delimiter = no_delimiter;
  /// The header is found by its line and not by a count of title rows, because
  /// another delimiter may split the rows differently.
  std::size_t header_line = 0;
  /// Layouts are ranked by, in order: the expected columns that the header
  /// names, whether the quotes are sound, the sampled rows that fit the header,
  /// and the header's width.
  std::array<std::size_t, 4> score{};
};

layout layout_with(std::string_view text, char delimiter,
                   const std::vector<std::string>& expected) {
  std::vector<row> sample;
  row_reader reader{text, delimiter};
  while (sample.size() < rows_sampled) {
    auto next = reader.next();
    if (!next)
      break;
    sample.push_back(std::move(*next));
  }
  const auto named_in = [&](const row& next) {
    std::set<std::string_view> named;
    for (const auto& cell : next.cells)
      if (std::ranges::find(expected, trim(cell)) != expected.end())
        named.insert(trim(cell));
    return named.size();
  };
  auto header = std::find_if(sample.begin(), sample.end(), named_in);
  if (header == sample.end())
    header =
        std::find_if_not(sample.begin(), sample.end(), [](const row& next) {
          return next.could_be_a_title();
        });
  if (header == sample.end()) {
    const bool padded = !sample.empty() && sample.front().cells.size() > 1;
    return padded ? layout{delimiter, 0, {0, 0, 1, 1}} : layout{};
  }
  const auto width = header->cells.size();
  const auto fitting = static_cast<std::size_t>(
      std::count_if(header, sample.end(), [&](const row& next) {
        return next.cells.size() > 1 && next.filled() <= width;
      }));
  const auto titles = static_cast<std::size_t>(header - sample.begin());
  const auto named = named_in(*header);
  if (named > 0)
    return {
        width > 1 ? delimiter : no_delimiter,
        header->line,
        {named, reader.is_misquoted ? 0U : 1U, width > 1 ? fitting : 0, width}};
  // A layout that is not credible is one column in which a few cells hold the
  // delimiter.
  const bool credible =
      titles == 0 || (fitting >= 2 && 2 * fitting > sample.size() - titles);
  return credible ? layout{delimiter, header->line, {0, 0, fitting, width}}
                  : layout{};
}

layout detect_layout(std::string_view text,
                     const std::vector<std::string>& expected) {
  layout best;
  for (const char delimiter : {',', ';', '\t'})
    if (const auto next = layout_with(text, delimiter, expected);
        next.score > best.score)
      best = next;
  return best;
}

struct column {
  std::string name;
  bool is_named = false; ///< An unnamed column omits its empty cells.
};

result<std::vector<column>> columns_of(const row& header) {
  std::vector<column> columns;
  std::set<std::string_view> seen;
  for (const auto& cell : header.cells) {
    const auto name = trim(cell);
    if (!name.empty() && !seen.insert(name).second)
      return fail(fmt::format("line {} names the column '{}' twice",
                              header.line, excerpt(name)));
    columns.push_back({std::string{name}, !name.empty()});
  }
  for (std::size_t at = 0; at < columns.size(); ++at)
    if (auto& [name, is_named] = columns[at]; !is_named)
      for (name = fmt::format("column{}", at + 1); seen.contains(name);)
        name += '_';
  return columns;
}

/// Every row gets a copy of every name, however short its line is, so a small
/// file with a large header could fill the memory.
std::size_t rows_that_fit(const std::vector<column>& columns,
                          std::size_t file_size) {
  std::size_t row_weight = 1;
  for (const auto& each : columns)
    row_weight += cell_weight + each.name.size();
  return std::min(most_cells / std::max<std::size_t>(columns.size(), 1),
                  (memory_for_any_file + memory_per_byte * file_size) /
                      row_weight);
}

} // namespace

result<value> parse_csv(std::string_view text,
                        const std::vector<std::string>& expected,
                        std::size_t most_rows, const warner& warn) {
  // Excel may name the delimiter on the first line. The line break is kept, so
  // that line numbers stay right.
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5)
    text.remove_prefix(5);
  const auto shape = detect_layout(text, expected);
  row_reader reader{text, shape.delimiter};
  auto first = reader.next();
  for (; first && first->line < shape.header_line; first = reader.next())
    warn(fmt::format("line {} is taken for a title above the header",
                     first->line));
  const auto header = std::move(first).value_or(row{});
  const auto columns = columns_of(header);
  if (!columns)
    return fail(columns.error());
  most_rows = std::min(most_rows, rows_that_fit(*columns, text.size()));

  // Someone who types "a, b" in the header types the rows that way too.
  const bool spaced =
      header.cells.size() > 1 && header.cells[1].starts_with(' ');
  auto rows = value::array();
  while (auto next = reader.next()) {
    auto& cells = next->cells;
    if (rows.size() >= most_rows)
      return fail(fmt::format("it has over {} rows", rows.size()));
    for (auto extra = columns->size(); extra < cells.size(); ++extra)
      if (!trim(cells[extra]).empty())
        return fail(fmt::format("line {} has more fields than the header's {}; "
                                "put quotes round a field that holds '{}'",
                                next->line, columns->size(), shape.delimiter));
    cells.resize(columns->size());
    // Appending directly skips the mapping's search for each name, which is
    // quadratic in the number of columns.
    value::object_t::Container& fields =
        rows.emplace_back(value::object()).get_ref<value::object_t&>();
    fields.reserve(cells.size());
    for (std::size_t at = 0; at < cells.size(); ++at)
      if (const auto& [name, is_named] = (*columns)[at];
          is_named || !cells[at].empty())
        fields.emplace_back(name, spaced ? std::string{trim(cells[at])}
                                         : std::move(cells[at]));
  }
  if (reader.failure)
    return fail(*reader.failure);
  return result<value>{tl::in_place, std::move(rows)};
}

} // namespace troupe::core
