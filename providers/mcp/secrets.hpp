#pragma once

#include "messages/interfaces/tool_server.hpp"
#include "messages/text/redactor.hpp"

namespace troupe::core::mcp {

/// The values of a server's `env` and `headers`, which its complaints may echo.
class secrets : public redactor {
public:
  explicit secrets(const mcp_settings& settings);

  /// The start of `text`, fit for a message.
  std::string quote(std::string_view text) const;
};

} // namespace troupe::core::mcp
