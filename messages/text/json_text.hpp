#pragma once

// A fast JSON writer, for the journal and the event log.

#include "messages/values/value.hpp"

namespace troupe::core {

/// Appends a JSON string, with U+FFFD in place of bytes that are not UTF-8.
void append_json_text(std::string& out, std::string_view text);

/// Appends the same text as nlohmann's `dump`. That function reads strings one
/// byte at a time, and would be most of the cost of an event.
void append_json(std::string& out, const value& content);

} // namespace troupe::core
