#pragma once

#include <optional>

#include "flows/text_template.hpp"

namespace troupe::core {

/// What the user says of a CSV file's layout. The rest is guessed.
struct csv_format {
  std::optional<char> delimiter;
  /// The line that the header is on, or 0 if the file has no header.
  std::optional<std::size_t> header_line;
  std::vector<std::string> names; ///< The columns of a file with no header.
};

/// Where a loop's items come from, and how they are read.
struct item_source {
  enum class source : std::uint8_t {
    list,
    over,
    lines,
    file,
    csv,
    jsonl,
    glob
  };

  source from = source::list;
  text_template named; ///< The variable, the file or the pattern.
  shared_value list;
  std::string var_name = "item";
  /// The fields of the item that the body reads. A file must have them, and the
  /// header row of a CSV file is found by them.
  std::vector<std::string> fields_read;
  std::string encoding; ///< The file's. It is guessed if this is empty.
  csv_format format;
};

} // namespace troupe::core
