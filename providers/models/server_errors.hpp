#pragma once

// What a server's error means, whichever format it came in.

#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// The server's own words, and what may be done about them. `status` is zero
/// for an error inside a reply that had begun well.
model_failure read_error(long status, const value& body);

/// The habit that would explain why a request on these terms was refused, if
/// it was not yet allowed for.
std::optional<quirk> quirk_behind(long status, const value& body,
                                  const wire_format& format,
                                  const request_terms& terms);

} // namespace troupe::core
