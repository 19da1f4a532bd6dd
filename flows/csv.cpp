#include "flows/csv.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <span>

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
    const auto start = delimiter_ == ' ' ? 0 : text_.find_first_not_of(' ');
    const bool is_quoted = start < text_.size() && text_[start] == '"';
    if (is_quoted) {
      text_.remove_prefix(start + 1);
      content = quoted();
    }
    const std::string_view rest{
        text_.begin(), std::ranges::find_if(text_, [this](char next) {
          return next == delimiter_ || next == '\n' || next == '\r';
        })};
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
  /// The file is read as one column, but could be a table under a title.
  bool is_doubtful = false;
};

using sample_of_rows = std::vector<row>;

sample_of_rows first_rows(row_reader& reader, std::size_t from_line) {
  sample_of_rows sample;
  while (sample.size() < rows_sampled) {
    auto next = reader.next();
    if (!next)
      break;
    if (next->line >= from_line)
      sample.push_back(std::move(*next));
  }
  return sample;
}

std::size_t rows_fitting(std::span<const row> rows, std::size_t width) {
  return static_cast<std::size_t>(
      std::ranges::count_if(rows, [&](const row& next) {
        return next.cells.size() > 1 && next.filled() <= width;
      }));
}

/// Counts the expected columns that a row names, whatever their case.
std::size_t columns_named(const row& next,
                          const std::set<std::string>& expected) {
  std::set<std::string> named;
  for (const auto& cell : next.cells)
    if (auto name = lowercase(trim(cell)); expected.contains(name))
      named.insert(std::move(name));
  return named.size();
}

/// Whether the rows down to `header` look less like a title and a header than
/// like one column's name and a value with a comma in it.
bool looks_like_one_column(const sample_of_rows& sample, const row& header) {
  const auto& first = sample.front();
  const auto is_prose_or_number = [](const std::string& cell) {
    return cell.starts_with(' ') || to_number(cell);
  };
  return first.cells.size() == 1 && sample[1].line == first.line + 1 &&
         (trim(first.cells.front()).find(' ') == std::string_view::npos ||
          std::ranges::any_of(header.cells, is_prose_or_number));
}

/// Ranks a delimiter for a file whose header the user has placed.
layout stated_layout(std::string_view text, char delimiter,
                     const csv_format& format, std::size_t header_line) {
  row_reader reader{text, delimiter};
  const auto sample = first_rows(reader, header_line);
  const auto width = !format.names.empty() ? format.names.size()
                     : sample.empty()      ? 0
                                           : sample.front().cells.size();
  if (width < 2)
    return {no_delimiter, header_line};
  return {
      delimiter,
      header_line,
      {0, reader.is_misquoted ? 0U : 1U, rows_fitting(sample, width), width}};
}

layout layout_with(std::string_view text, char delimiter,
                   const std::vector<std::string>& expected) {
  row_reader reader{text, delimiter};
  const auto sample = first_rows(reader, 0);
  std::set<std::string> in_lowercase;
  for (const auto& name : expected)
    in_lowercase.insert(lowercase(name));
  const auto named_in = [&](const row& next) {
    return columns_named(next, in_lowercase);
  };
  const auto names_exactly = [&](const row& next) {
    return std::ranges::any_of(next.cells, [&](const std::string& cell) {
      return std::ranges::count(expected, trim(cell)) > 0;
    });
  };
  auto header = std::find_if(sample.begin(), sample.end(), named_in);
  // The title "Sales" may stand above the column "sales".
  if (const auto exact = std::find_if(header, sample.end(), names_exactly);
      exact != sample.end() && header->could_be_a_title() &&
      exact->filled() > 1)
    header = exact;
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
  const auto fitting = rows_fitting({header, sample.end()}, width);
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
  if (credible && titles > 0 && delimiter == ',' &&
      looks_like_one_column(sample, *header))
    return {.score = {0, 0, 0, 1}, .is_doubtful = true};
  return credible ? layout{delimiter, header->line, {0, 0, fitting, width}}
                  : layout{};
}

layout detect_layout(std::string_view text,
                     const std::vector<std::string>& expected,
                     const csv_format& format) {
  if (format.delimiter && format.header_line)
    return {*format.delimiter, *format.header_line};
  if (format.delimiter)
    return {*format.delimiter,
            layout_with(text, *format.delimiter, expected).header_line};
  layout best{.header_line = format.header_line.value_or(0)};
  for (const char delimiter : {',', ';', '\t'})
    if (const auto next =
            format.header_line
                ? stated_layout(text, delimiter, format, *format.header_line)
                : layout_with(text, delimiter, expected);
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

/// Calls `take` with the cells of each row that is left.
template <class Take>
result<void> for_each_row(row_reader reader, std::size_t width,
                          std::size_t most_rows, char delimiter, Take take) {
  for (std::size_t count = 0; auto next = reader.next(); ++count) {
    auto& cells = next->cells;
    if (count >= most_rows)
      return fail(fmt::format("it has over {} rows", count));
    for (auto extra = width; extra < cells.size(); ++extra)
      if (!trim(cells[extra]).empty())
        return fail(fmt::format("line {} has more fields than the header's {}; "
                                "put quotes round a field that holds '{}'",
                                next->line, width, delimiter));
    take(cells);
  }
  return reader.failure ? result<void>{fail(*reader.failure)} : result<void>{};
}

/// Drops the Markdown fence round a table that was copied from a chat. The
/// first line break is kept, so that line numbers stay right.
std::string_view without_fence(std::string_view text) {
  const auto body = trim(text);
  if (!text.starts_with("```") || !body.ends_with("\n```"))
    return text;
  const auto start = body.find('\n');
  return body.substr(start, body.size() - 3 - start);
}

/// Reads down to the first row of data, and returns the header.
row take_header(row_reader& reader, const layout& shape,
                const csv_format& format, const warner& warn) {
  if (format.header_line == 0U) {
    const auto first = row_reader{reader}.next().value_or(row{});
    return {format.names.empty() ? std::vector<std::string>(first.cells.size())
                                 : format.names};
  }
  auto first = reader.next();
  for (; first && first->line < shape.header_line; first = reader.next())
    if (!format.header_line)
      warn(fmt::format("line {} is taken for a title above the header; if it "
                       "is not, give the loop its 'header'",
                       first->line));
  // In one column, a title and a name differ only by a blank line or a `#`.
  const auto is_set_apart = [&] {
    const auto second = row_reader{reader}.next();
    return shape.delimiter == no_delimiter && shape.score[0] == 0 &&
           !format.header_line && second &&
           (second->line > first->line + 1 || first->cells[0].starts_with('#'));
  };
  if (first && (shape.is_doubtful || is_set_apart()))
    warn(fmt::format("line {} is taken for the name of the only column; if it "
                     "is a title, give the loop its 'header'",
                     first->line));
  return std::move(first).value_or(row{});
}

} // namespace

result<value> parse_csv(std::string_view text,
                        const std::vector<std::string>& expected,
                        std::size_t most_rows, const warner& warn,
                        const csv_format& given) {
  text = without_fence(text);
  // Excel may name the delimiter on the first line. The line break is kept, so
  // that line numbers stay right.
  auto format = given;
  if (text.starts_with("sep=") && text.find_first_of("\r\n") == 5) {
    if (!format.delimiter && text.find_first_of(",;\t\"") != 4)
      format.delimiter = text[4];
    text.remove_prefix(5);
  }
  const auto shape = detect_layout(text, expected, format);
  row_reader reader{text, shape.delimiter};
  const auto header = take_header(reader, shape, format, warn);
  auto columns = columns_of(header);
  if (!columns)
    return fail(columns.error());
  if (format.header_line == 0U)
    for (auto& each : *columns)
      each.is_named = true;
  most_rows = std::min(most_rows, rows_that_fit(*columns, text.size()));
  const auto read_rows = [&](auto take) {
    return for_each_row(reader, columns->size(), most_rows, shape.delimiter,
                        take);
  };

  // A file is checked before any row is kept, so that a refusal takes no
  // memory.
  std::size_t count = 0;
  if (const auto sound = read_rows([&](const auto&) { ++count; }); !sound)
    return fail(sound.error());
  value::array_t rows;
  rows.reserve(count);
  // Someone who types "a, b" in the header types the rows that way too.
  const bool spaced = !format.delimiter && header.cells.size() > 1 &&
                      header.cells[1].starts_with(' ');
  const auto kept = read_rows([&](std::vector<std::string>& cells) {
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
  });
  if (!kept)
    return fail(kept.error());
  return result<value>{tl::in_place, std::move(rows)};
}

} // namespace troupe::core
