#pragma once

#include "messages/interfaces/tool_server.hpp"
#include "messages/text/redactor.hpp"

namespace troupe::core::mcp {

/// Redacts the values of a server's `env` and `headers`, which the server's
/// errors may echo.
class secrets : public redactor {
public:
  explicit secrets(const mcp_settings& settings);

  /// Returns the start of `text`, redacted and printable, for use in a message.
  std::string quote(std::string_view text) const;
};

} // namespace troupe::core::mcp
