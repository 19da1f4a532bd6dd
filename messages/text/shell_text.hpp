#pragma once

#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// One word of a POSIX shell.
std::string shell_quoted(std::string_view text);

/// What every command's environment gets, as `NAME=value`.
std::vector<std::string> command_environment(const sandbox_settings& settings);

} // namespace troupe::core
