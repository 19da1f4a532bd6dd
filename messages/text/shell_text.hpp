#pragma once

#include <string>
#include <string_view>

namespace troupe::core {

/// Quotes `text` as one word for a POSIX shell.
std::string shell_quoted(std::string_view text);

} // namespace troupe::core
