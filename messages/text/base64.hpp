#pragma once

// Base64, in the standard alphabet of RFC 4648.

#include <optional>
#include <string>
#include <string_view>

namespace troupe::core {

/// Encodes `bytes` on one line, with padding.
std::string to_base64(std::string_view bytes);

/// Decodes `text`, or returns nothing if it is not base64. Line breaks are
/// allowed, since the `base64` program wraps its output. Padding is optional,
/// since gRPC omits it.
std::optional<std::string> from_base64(std::string_view text);

} // namespace troupe::core
