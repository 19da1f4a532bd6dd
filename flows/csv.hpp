#pragma once

#include "flows/item_source.hpp"

namespace troupe::core {

/// Returns the rows under the header, each as a mapping of strings. Quoting
/// follows RFC 4180. What is not `given` is guessed. The delimiter is
/// then a comma, a semicolon or a tab, whichever fits. The header is the first
/// row that names an `expected` column, or else the first row that does not
/// look like a title.
result<value> parse_csv(std::string_view text,
                        const std::vector<std::string>& expected,
                        std::size_t most_rows, const warner& warn,
                        const csv_format& given = {});

} // namespace troupe::core
