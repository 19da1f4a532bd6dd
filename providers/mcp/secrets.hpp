#pragma once

#include "messages/values/tool_server.hpp"

namespace troupe::core::mcp {

/// The values of a server's `env` and `headers`, which its complaints may echo.
class secrets {
public:
  explicit secrets(const mcp_settings& settings);

  /// Call it before cutting a text short: half a secret would not be found.
  std::string hidden_in(std::string_view text) const;

  /// The start of `text`, fit for a message.
  std::string quote(std::string_view text) const;

private:
  void add(std::string_view secret);

  std::vector<std::string> longest_first_;
};

} // namespace troupe::core::mcp
