#pragma once

#include "messages/values/result.hpp"

namespace troupe::core {

/// Converts the bytes of a text file to UTF-8, and refuses binary data. A
/// byte-order mark says which encoding the bytes have. Without one they are
/// UTF-8 if valid, and otherwise Windows-1252. The C library may load a
/// converter, so an actor must not call this.
result<std::string> to_utf8(std::string bytes);

} // namespace troupe::core
