#pragma once

#include <filesystem>

#include "messages/interfaces/approver.hpp"
#include "messages/interfaces/tool.hpp"

namespace troupe::core {

/// What a person is shown of a call. `in_place` is the host's folder that it
/// would change, if there is one.
approval_request approval_request_for(const std::string& tool,
                                      const value& arguments,
                                      const sandbox_call& call,
                                      const std::filesystem::path& in_place);

} // namespace troupe::core
