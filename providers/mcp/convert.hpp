#pragma once

// What an MCP server sends, turned into troupe's values.

#include "providers/mcp/secrets.hpp"

namespace troupe::core::mcp {

/// As `parse_json`, but forgives broken characters: a server that cuts a text
/// in the wrong place has still answered.
std::optional<value> parse_message(std::string_view json);

/// From one entry of the result of `tools/list`.
tool_spec spec_of(const value& tool);

/// From the result of `tools/call`.
tool_result result_of(const value& answer, const secrets& hidden);

tool_result failure(std::string_view why);

} // namespace troupe::core::mcp
