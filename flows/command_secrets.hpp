#pragma once

#include "messages/interfaces/tool.hpp"
#include "messages/values/diagnostic.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// The `secrets` of a `run` step or of a bound command.
struct command_secrets {
  /// Gives them to a command.
  void add_to(run_command& command, const tool_session& session) const;

  text_pairs written; ///< The values may hold `${NAME}`.
  location where;
};

} // namespace troupe::core
