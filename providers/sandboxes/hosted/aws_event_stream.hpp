#pragma once

// The framing of AWS's streamed replies: two lengths and their checksum, typed
// headers, a payload, and a checksum of it all.

#include <map>
#include <vector>

#include "providers/sandboxes/hosted/api_error.hpp"

namespace troupe::core::hosted {

struct aws_event {
  std::map<std::string, std::string> headers; ///< Only the text headers.
  std::string payload;
};

/// Splits a stream into events. A stream that is damaged, or cut within an
/// event, is `unsure`.
outcome<std::vector<aws_event>> aws_events_in(std::string_view stream);

} // namespace troupe::core::hosted
