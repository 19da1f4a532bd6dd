#pragma once

// The user's own tools: the entries of `tools:` and `mcp:`.

#include "flows/command_secrets.hpp"
#include "flows/shell_template.hpp"
#include "messages/interfaces/tool_server.hpp"
#include "messages/schema/tool_arguments.hpp"
#include "messages/values/diagnostic.hpp"

namespace troupe::core {

/// Makes the server of one tool of the application's own.
using own_tool = std::function<std::shared_ptr<tool_server>(
    const tool_spec&, std::shared_ptr<executor>)>;

/// What a tool's name stands for: a command in the sandbox, the tools of an MCP
/// server, or a function.
struct bound_tool {
  std::string name;
  location where;
  bool touches_host = false;
  std::shared_ptr<const tool> command;
  std::shared_ptr<const mcp_settings> server;
  /// The server's name for the tool. If it is empty, `name` stands for all of
  /// the server's tools.
  std::string served_as;
  std::function<std::shared_ptr<tool_server>(std::shared_ptr<executor>)> own;
  command_secrets secrets; ///< Those of `command`.

  /// Returns an identity that all the names of one server share.
  const void* server_key() const {
    return server ? static_cast<const void*>(server.get()) : this;
  }
};

/// If two tools have the same name, the later tool counts.
using bound_tools = std::vector<std::shared_ptr<const bound_tool>>;

const bound_tool* find_binding(const bound_tools& all, std::string_view name);

struct command_template {
  shell_template command;
  text_template input;
  std::optional<std::chrono::milliseconds> timeout;
  command_secrets secrets;
};

/// Makes a tool that runs a command, whose holes are the parameters of `spec`.
std::shared_ptr<const tool> bound_command(tool_spec spec,
                                          command_template written);

/// Returns a name that every model API accepts: up to 64 letters, digits, `_`
/// and `-`.
std::string fit_tool_name(std::string_view name);

} // namespace troupe::core
