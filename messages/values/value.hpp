#pragma once

// The JSON value that troupe passes around, and safe ways to read one.

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

// The template is compiled once, in value.cpp. Otherwise it costs seconds in
// each file.
extern template class nlohmann::basic_json<nlohmann::ordered_map>;

namespace troupe::core {

/// Text, a number, a list or a mapping. Mappings keep their written order.
using value = nlohmann::ordered_json;

/// Values are immutable once shared, so branches pass them on without a copy.
using shared_value = std::shared_ptr<const value>;

shared_value share(value content);

/// Returns the text inside a value that is known to hold text.
const std::string& text_of(const shared_value& text);

/// Returns text as it is, and any other value as JSON.
std::string to_text(const value& content);

/// Returns compact JSON, which is valid UTF-8 whatever bytes the value holds.
std::string to_json(const value& content);

/// Parses `text`. Returns nothing unless all of it is JSON, nested at most
/// `deepest` levels.
std::optional<value> parse_json(std::string_view text, int deepest = 200);

/// Returns the named field, or null if `object` is not a mapping or lacks the
/// field.
const value& field(const value& object, std::string_view name);

/// Returns the named field if it is text, and otherwise empty text.
std::string_view text_field(const value& object, std::string_view name);

/// Returns the named field if it is a whole number, and otherwise 0.
std::uint64_t count_field(const value& object, std::string_view name);

} // namespace troupe::core
