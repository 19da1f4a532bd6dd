#pragma once

#include <algorithm>
#include <string_view>

namespace troupe::core {

/// What every provider takes for the workspace, wherever that really is.
inline constexpr std::string_view workspace_prefix = "/workspace";

/// A path of the workspace, from its root. Any other is left as it is.
inline std::string_view without_prefix(std::string_view path) {
  if (path == workspace_prefix || path.starts_with("/workspace/"))
    path.remove_prefix(std::min(path.size(), workspace_prefix.size() + 1));
  return path;
}

} // namespace troupe::core
