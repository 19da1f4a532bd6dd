#pragma once

#include <string_view>

namespace troupe::core {

/// The guest's executable, as built into this library.
std::string_view guest_image();

} // namespace troupe::core
