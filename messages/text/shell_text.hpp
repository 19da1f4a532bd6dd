#pragma once

#include <string>
#include <string_view>

namespace troupe::core {

/// One word of a POSIX shell.
std::string shell_quoted(std::string_view text);

} // namespace troupe::core
