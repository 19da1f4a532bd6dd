#pragma once

#include <string_view>

namespace troupe::core {

/// The guest's executable, as built into this library.
std::string_view guest_image();

/// The courier's. Empty if CAF was built without its I/O and OpenSSL modules.
std::string_view remote_proxy_image();

} // namespace troupe::core
