#pragma once

// Converts what an MCP server sends into troupe's values.

#include "providers/mcp/secrets.hpp"

namespace troupe::core::mcp {

/// Works like `parse_json`, but repairs broken characters. A server that
/// truncates a text in the wrong place has still answered.
std::optional<value> parse_message(std::string_view json);

/// Converts one entry of the result of `tools/list`.
tool_spec spec_of(const value& tool);

/// Converts the result of `tools/call`.
tool_result result_of(const value& answer, const secrets& hidden);

tool_result failure(std::string_view why);

} // namespace troupe::core::mcp
