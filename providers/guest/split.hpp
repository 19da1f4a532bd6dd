#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

namespace troupe::core::guest {

/// Returns the parts of `text` between separators, less the empty ones.
inline std::vector<std::string> split_at(char separator,
                                         std::string_view text) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const auto part = text.substr(0, text.find(separator));
    if (!part.empty())
      parts.emplace_back(part);
    text.remove_prefix(std::min(part.size() + 1, text.size()));
  }
  return parts;
}

} // namespace troupe::core::guest
