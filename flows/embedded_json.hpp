#pragma once

// Finds JSON that a model has wrapped in prose.

#include "messages/values/value.hpp"

namespace troupe::core {

/// Parses the whole text, or else a fenced block, or else the first balanced
/// object or array. A lone `{"items": [...]}` is unwrapped.
std::optional<value> json_in(std::string_view text);

/// Parses the whole text as an array, or else finds the first array inside that
/// is not empty.
std::optional<value> array_in(std::string_view text);

} // namespace troupe::core
