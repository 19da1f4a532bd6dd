#pragma once

#include "messages/values/value.hpp"

namespace troupe::core::mcp {

/// A tool's `inputSchema` as model APIs take it: at the top a plain object with
/// `properties`, and `items` on every array. It may allow more than the
/// original did, which is left to the server to check.
value fit_for_models(const value& schema);

} // namespace troupe::core::mcp
