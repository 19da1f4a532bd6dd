#pragma once

#include <memory>
#include <vector>

#include "messages/text/command_text.hpp"

namespace troupe::core {

std::shared_ptr<const tool> command_tool();

/// `read_file`, `write_file`, `str_replace` and `list_files`.
std::vector<std::shared_ptr<const tool>> file_tools();

/// `list_host_files`, `copy_from_host` and `copy_to_host`.
std::vector<std::shared_ptr<const tool>> bridge_tools();

/// One name a line, for a model.
std::string as_lines(listing found);

} // namespace troupe::core
