#pragma once

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// Performs the call on `path`, which is where `call.path` really is.
sandbox_reply perform_on(const std::string& path, const use_path& call);

} // namespace troupe::core::guest
