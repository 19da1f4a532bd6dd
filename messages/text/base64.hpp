#pragma once

#include <string>
#include <string_view>

namespace troupe::core {

std::string to_base64(std::string_view bytes);

/// Skips line breaks, and whatever else lies between groups of four digits.
std::string from_base64(std::string_view text);

} // namespace troupe::core
