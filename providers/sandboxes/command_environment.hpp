#pragma once

#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// The variables that every command in a sandbox gets, as `NAME=value`.
std::vector<std::string> command_environment(const sandbox_settings& settings);

} // namespace troupe::core
