#pragma once

#include "messages/values/value.hpp"

namespace troupe::core {

/// Appends a JSON string, with U+FFFD in place of bytes that are not UTF-8.
void append_json_text(std::string& out, std::string_view text);

/// Appends what the library's `dump` gives. That looks at text one byte at a
/// time, and would be most of the cost of an event.
void append_json(std::string& out, const value& content);

} // namespace troupe::core
