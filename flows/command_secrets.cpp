#include "flows/command_secrets.hpp"

#include <fmt/format.h>

namespace troupe::core {

void command_secrets::add_to(run_command& command,
                             const tool_session& session) const {
  for (const auto& [name, text] : written)
    command.environment.push_back(
        fmt::format("{}={}", name, session.secret_values->at(text)));
}

} // namespace troupe::core
