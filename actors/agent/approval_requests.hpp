#pragma once

#include <filesystem>

#include "messages/interfaces/approver.hpp"
#include "messages/interfaces/tool.hpp"

namespace troupe::core {

/// Describes a tool call for the person who must approve it. `in_place` is the
/// host folder that the call would change, or empty.
approval_request approval_request_for(const std::string& tool,
                                      const value& arguments,
                                      const sandbox_call& call,
                                      const std::filesystem::path& in_place);

} // namespace troupe::core
