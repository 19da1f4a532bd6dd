#pragma once

#include <string>
#include <string_view>

namespace troupe::core {

/// Appends a JSON string, with U+FFFD in place of bytes that are not UTF-8.
void append_json_text(std::string& out, std::string_view text);

} // namespace troupe::core
