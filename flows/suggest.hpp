#pragma once

// Suggests the name that the user probably meant.

#include <optional>
#include <string>
#include <vector>

#include "messages/values/diagnostic.hpp"

namespace troupe::core {

/// Counts edits, ignoring case. A swap of neighbours counts as one edit.
std::size_t edit_distance(std::string_view left, std::string_view right);

/// Returns the candidate that `written` most likely misspells, if one is close.
std::optional<std::string> closest(std::string_view written,
                                   const std::vector<std::string>& candidates);

/// Returns a hint: "did you mean ...?" if a candidate is close, and then a list
/// of the candidates if they are few.
std::string suggest(std::string_view written,
                    const std::vector<std::string>& candidates);

diagnostic unknown_tool(std::string_view name, location where,
                        const std::vector<std::string>& known);

} // namespace troupe::core
