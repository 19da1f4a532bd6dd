#pragma once

#include "flows/text_template.hpp"

namespace troupe::core {

/// Returns the rows under the header, each as a mapping of strings. Quoting
/// follows RFC 4180. The delimiter is a comma, a semicolon or a tab, whichever
/// fits. The header is the first row that names an `expected` column, or else
/// the first row that does not look like a title.
result<value> parse_csv(std::string_view text,
                        const std::vector<std::string>& expected,
                        std::size_t most_rows, const warner& warn);

} // namespace troupe::core
