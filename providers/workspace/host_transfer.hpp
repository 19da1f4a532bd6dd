#pragma once

#include "messages/values/sandbox.hpp"
#include "providers/workspace/tree_copy.hpp"

namespace troupe::core {

/// A path as a user or a model wrote it, made plain. Empty for the root.
result<std::string> from_root(std::string_view written);

/// Does a `list_host`, `from_host` or `to_host`, whose `path` has been through
/// `from_root`. Blocks.
sandbox_reply reach_the_host(const sandbox_spec& spec, const cross_bridge& call,
                             const std::string& path, tree& sandbox,
                             const std::atomic<bool>& stop);

} // namespace troupe::core
