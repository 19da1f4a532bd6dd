#pragma once

#include "flows/text_template.hpp"

namespace troupe::core {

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
  /// The fields of the item that the body reads, by which the header row of a
  /// CSV file is found.
  std::vector<std::string> fields_read;
};

} // namespace troupe::core
