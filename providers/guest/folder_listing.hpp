#pragma once

#include <algorithm>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// Sorts names into a `listing` of at most `max_bytes`. Each entry is a name
/// and whether it is a folder. The guest, the shell adapter and the host all
/// list this way.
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
