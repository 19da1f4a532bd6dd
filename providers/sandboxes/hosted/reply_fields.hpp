#pragma once

// What several vendors read from their JSON replies in the same way.

#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

/// Reads an exit status. Services leave out a status of zero.
int status_field(const value& object, std::string_view name);

inline auto text_named(const char* name) {
  return [name](const value& object) {
    return std::string{text_field(object, name)};
  };
}

listed listed_as(const value& sandbox, const char* id, const value& tags,
                 const char* label);

/// Reads a page of sandboxes. `read` returns an empty label for a sandbox that
/// is to be left out. Anything but a list is `unsure`, so that it cannot pass
/// for an empty list.
outcome<page> page_of(const value& items, std::string_view next,
                      const std::function<listed(const value&)>& read);

} // namespace troupe::core::hosted
