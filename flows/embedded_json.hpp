#pragma once

// JSON that a model has wrapped in prose.

#include "messages/values/value.hpp"

namespace troupe::core {

/// The whole text, else a fenced block, else the first balanced object or
/// array. A lone `{"items": [...]}` is unwrapped.
std::optional<value> json_in(std::string_view text);

/// The whole text as an array, else the first array inside that is not empty.
std::optional<value> array_in(std::string_view text);

} // namespace troupe::core
