#pragma once

#include <algorithm>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// `entries` are names, each with whether it is a folder.
inline listing listing_of(std::vector<std::pair<std::string, bool>> entries,
                          std::size_t max_bytes) {
  std::sort(entries.begin(), entries.end());
  listing found;
  std::size_t bytes = 0;
  for (const auto& [name, is_folder] : entries) {
    bytes += name.size() + 2;
    if (bytes > max_bytes)
      ++found.left_out;
    else
      found.names.push_back(is_folder ? name + "/" : name);
  }
  return found;
}

} // namespace troupe::core::guest
