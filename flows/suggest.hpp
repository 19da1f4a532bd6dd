#pragma once

#include <optional>
#include <string>
#include <vector>

#include "messages/values/diagnostic.hpp"

namespace troupe::core {

/// Edits, with a swap of neighbours as one, and ignoring case.
std::size_t edit_distance(std::string_view left, std::string_view right);

/// The candidate that `written` is most likely a slip for.
std::optional<std::string> closest(std::string_view written,
                                   const std::vector<std::string>& candidates);

/// "did you mean ...?" if one is close, then all of them if they are few.
std::string suggest(std::string_view written,
                    const std::vector<std::string>& candidates);

diagnostic unknown_tool(std::string_view name, location where,
                        const std::vector<std::string>& known);

} // namespace troupe::core
