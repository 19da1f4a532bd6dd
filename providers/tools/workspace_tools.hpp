#pragma once

// The built-in tools, which work on a sandbox's workspace.

#include <memory>
#include <vector>

#include "messages/text/command_text.hpp"

namespace troupe::core {

/// Makes `execute_command`.
std::shared_ptr<const tool> command_tool();

/// Makes the `execute_command` of MCP clients, which also takes `stdin`, `cwd`
/// and `env`, and gives data.
std::shared_ptr<const tool> command_tool_for_clients();

/// Makes `read_file`, `write_file`, `str_replace` and `list_files`.
std::vector<std::shared_ptr<const tool>> file_tools();

/// Makes `list_host_files`, `copy_from_host` and `copy_to_host`.
std::vector<std::shared_ptr<const tool>> bridge_tools();

/// Makes `grep` and `glob`.
std::vector<std::shared_ptr<const tool>> search_tools();

/// Makes `start_process` and `process`.
std::vector<std::shared_ptr<const tool>> process_tools();

/// Makes `view_image`.
std::shared_ptr<const tool> image_tool();

/// Formats a listing for a model, with one name on each line.
std::string as_lines(listing found);

} // namespace troupe::core
