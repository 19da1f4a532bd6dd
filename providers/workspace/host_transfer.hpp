#pragma once

// The calls behind the tools that list and copy the host's files.

#include "messages/values/sandbox_calls.hpp"
#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// Makes a path that a user or a model wrote plain and relative. The root
/// becomes empty text.
result<std::string> from_root(std::string_view written);

// These three block, and each answers with a `listing`. A copy gives up once
// `stop` is set. `owner` is as for `copy_staged`.
sandbox_reply transfer(const list_host_folder& call,
                       const std::filesystem::path& project);
sandbox_reply transfer(const copy_from_host& call,
                       const std::filesystem::path& project, tree& sandbox,
                       const std::atomic<bool>& stop);
sandbox_reply transfer(const copy_to_host& call, tree& sandbox,
                       const std::filesystem::path& artifacts,
                       const std::filesystem::path& owner,
                       const std::atomic<bool>& stop);

} // namespace troupe::core
