#pragma once

// Classifies a model server's errors, in whichever format they come.

#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// Extracts the server's message, and decides whether a retry or a shorter
/// conversation may help. `status` is zero for an error inside a reply that had
/// begun well.
model_failure read_error(long status, const value& body);

/// The quirk that would explain why this request was refused, unless the
/// request already allowed for that quirk.
std::optional<quirk> quirk_behind(long status, const value& body,
                                  const wire_format& format,
                                  const request_terms& terms);

} // namespace troupe::core
