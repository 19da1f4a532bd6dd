#pragma once

// Rewrites `/workspace` in commands, for sandboxes that cannot mount it.

#include <algorithm>
#include <cctype>
#include <string>
#include <string_view>

#include "messages/values/result.hpp"
#include "messages/values/workspace_prefix.hpp"

namespace troupe::core::guest {

using core::without_prefix;
using core::workspace_prefix;

/// The error for a path that leaves the workspace.
inline tl::unexpected<error> outside(std::string_view path) {
  return fail(
      std::string{path} +
      " leads outside the workspace; file tools work only beneath /workspace");
}

inline bool is_name_character(char next) {
  const auto byte = static_cast<unsigned char>(next);
  return std::isalnum(byte) != 0 || byte >= 0x80 ||
         std::string_view{"_-.+@%"}.find(next) != std::string_view::npos;
}

inline bool needs_no_quoting(std::string_view path) {
  return std::ranges::all_of(
      path, [](char next) { return next == '/' || is_name_character(next); });
}

/// Whether `path` is `folder`, or is spelt as something in it.
inline bool is_at_or_beneath(std::string_view path, std::string_view folder) {
  return path.starts_with(folder) &&
         (path.size() == folder.size() || path[folder.size()] == '/');
}

/// Whether a `/` that follows `before` starts an absolute path.
inline bool starts_a_path(std::string_view before) {
  const auto ends_with_any = [&](std::string_view characters) {
    return before.empty() ||
           characters.find(before.back()) != std::string_view::npos;
  };
  if (before.ends_with("file://"))
    return true;
  // An opening quote starts a word; a closing one, as in "$HOME"/x, does not.
  while (!before.empty() && ends_with_any("\"'\\"))
    before.remove_suffix(1);
  // An option may have its value attached, as in -I/workspace.
  if (before.size() >= 2 && before[before.size() - 2] == '-')
    before.remove_suffix(2);
  return ends_with_any(" \t\n=:;,|&<>([{`") || before.ends_with(":-");
}

/// Puts `folder` in place of each `prefix` that starts a path.
inline std::string map_prefix(std::string_view script, std::string_view folder,
                              std::string_view prefix = workspace_prefix) {
  std::string mapped;
  std::size_t copied = 0;
  for (auto at = script.find(prefix); at != std::string_view::npos;
       at = script.find(prefix, at + 1)) {
    const auto end = at + prefix.size();
    if ((end < script.size() && is_name_character(script[end])) ||
        !starts_a_path(script.substr(0, at)))
      continue;
    mapped.append(script.substr(copied, at - copied)).append(folder);
    copied = end;
  }
  return mapped.append(script.substr(copied));
}

} // namespace troupe::core::guest
