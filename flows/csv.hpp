#pragma once

#include "flows/text_template.hpp"

namespace troupe {

/// The rows under the header, each a mapping of strings. Quoting follows
/// RFC 4180; the delimiter is a comma, a semicolon or a tab, whichever fits.
result<value> parse_csv(std::string_view text, std::size_t most_rows,
                        const warner& warn);

} // namespace troupe
