#pragma once

// The commands that a sandbox runs before its first call.

#include "messages/values/sandbox.hpp"

namespace troupe::core {

struct setup_command {
  std::string_view key; ///< `setup` or `start`.
  std::string written;
  run_command call;
};

/// The commands of `packages`, and then those of `setup`.
std::vector<setup_command> setup_commands(const sandbox_settings& settings);
std::vector<setup_command> start_commands(const sandbox_settings& settings);

/// Fails, saying what the command printed, unless it succeeded.
result<void> check_outcome(const setup_command& command,
                           const sandbox_reply& reply);

} // namespace troupe::core
