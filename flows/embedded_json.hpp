#pragma once

// Finds JSON that a model has wrapped in prose.

#include <vector>

#include "messages/values/value.hpp"

namespace troupe::core {

/// How a piece of JSON stands in a text. The surer places come first.
enum class json_place : std::uint8_t {
  alone,    ///< It is the whole text.
  apart,    ///< It has a fenced block, or lines, of its own.
  in_prose, ///< It shares a line with other text.
};

struct embedded_json {
  std::string_view text;
  value content;
  json_place place = json_place::alone;
};

struct json_findings {
  std::vector<embedded_json> whole; ///< In written order.
  /// The longest text that starts as JSON, and is malformed or cut off.
  std::string_view broken;
};

/// Finds each outermost JSON value, in linear time. A piece of a broken value
/// does not count, and nor does a footnote's `[1]` or a checklist's `[ ]`.
json_findings find_json(std::string_view text);

/// Returns the list in a lone `{"items": [...]}`, and any other value as it is.
const value& without_items_wrapper(const value& content);

/// The lenient reading. Parses the whole text, or else a fenced block, or else
/// the first balanced object or array. A lone `{"items": [...]}` is unwrapped.
std::optional<value> json_in(std::string_view text);

/// Parses the whole text as an array, or else finds the first array inside that
/// is not empty.
std::optional<value> array_in(std::string_view text);

} // namespace troupe::core
