#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include <nlohmann/json.hpp>

// Compiled once, in value.cpp: it costs seconds in each file otherwise.
extern template class nlohmann::basic_json<nlohmann::ordered_map>;

namespace troupe::core {

/// Text, a number, a list or a mapping. Mappings keep their written order.
using value = nlohmann::ordered_json;

/// Values are immutable once shared, so branches pass them on without a copy.
using shared_value = std::shared_ptr<const value>;

shared_value share(value content);

/// The text inside a value that is known to hold text.
const std::string& text_of(const shared_value& text);

/// Text as it is, anything else as JSON.
std::string to_text(const value& content);

/// Compact JSON that is valid UTF-8 whatever bytes the value holds.
std::string to_json(const value& content);

/// Nothing, unless all of `text` is JSON nested at most so deep.
std::optional<value> parse_json(std::string_view text, int deepest = 200);

/// The named field, or null if `object` is no mapping or lacks it.
const value& field(const value& object, std::string_view name);

/// The named field if it is text, else empty text.
std::string_view text_field(const value& object, std::string_view name);

/// The named field if it is a whole number, else 0.
std::uint64_t count_field(const value& object, std::string_view name);

} // namespace troupe::core
