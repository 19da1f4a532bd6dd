#pragma once

#include <algorithm>
#include <span>
#include <string>
#include <vector>

#include <fnmatch.h>

#include "providers/guest/prefix_mapping.hpp"

namespace troupe::core::guest {

/// A shell pattern of `collect` and its kin, in which `**` crosses folders. A
/// name that starts with a dot is matched only by a dot.
class glob {
public:
  explicit glob(std::string_view written)
      : parts_(names_in(without_prefix(written))) {
    parts_.erase(
        std::unique(parts_.begin(), parts_.end(),
                    [](auto& a, auto& b) { return a == "**" && b == "**"; }),
        parts_.end());
  }

  bool matches(std::string_view path) const {
    return fits(parts_, names_in(path), false);
  }

  /// Whether anything beneath this folder could match.
  bool reaches_into(std::string_view folder) const {
    return fits(parts_, names_in(folder), true);
  }

private:
  using names = std::span<const std::string>;

  static std::vector<std::string> names_in(std::string_view path) {
    std::vector<std::string> all;
    while (!path.empty()) {
      const auto name = path.substr(0, path.find('/'));
      path.remove_prefix(std::min(name.size() + 1, path.size()));
      if (!name.empty() && name != ".")
        all.emplace_back(name);
    }
    return all;
  }

  bool fits(names pattern, names path, bool partly) const {
    if (pattern.empty() || path.empty())
      return path.empty() && pattern.empty() != partly;
    const bool any_depth = pattern.front() == "**";
    if (any_depth && fits(pattern.subspan(1), path, partly))
      return true;
    return ::fnmatch(pattern.front().c_str(), path.front().c_str(),
                     FNM_PERIOD) == 0 &&
           ((any_depth && pattern.size() == 1 && path.size() == 1) ||
            fits(pattern.subspan(any_depth ? 0 : 1), path.subspan(1), partly));
  }

  std::vector<std::string> parts_;
};

} // namespace troupe::core::guest
