#pragma once

// The programs that are embedded in this library.

#include <string_view>

namespace troupe::core {

/// Returns the bytes of the guest's executable.
std::string_view guest_image();

/// Returns the bytes of the remote proxy's executable. They are empty if CAF
/// was built without its I/O and OpenSSL modules.
std::string_view remote_proxy_image();

} // namespace troupe::core
