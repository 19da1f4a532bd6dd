#pragma once

#include "messages/values/value.hpp"

namespace troupe::core::mcp {

/// Rewrites a tool's `inputSchema` into the form that model APIs accept: a
/// plain object with `properties` at the top, and `items` on every array. The
/// result may allow more than the original did, and the server checks the rest.
value fit_for_models(const value& schema);

} // namespace troupe::core::mcp
