#pragma once

#include <algorithm>
#include <string_view>

namespace troupe::core {

/// The path by which tools name the workspace on every provider, wherever the
/// workspace really is.
inline constexpr std::string_view workspace_prefix = "/workspace";

/// Makes a path under `/workspace` relative to the workspace. Any other path is
/// returned unchanged.
inline std::string_view without_prefix(std::string_view path) {
  if (path == workspace_prefix || path.starts_with("/workspace/"))
    path.remove_prefix(std::min(path.size(), workspace_prefix.size() + 1));
  return path;
}

} // namespace troupe::core
