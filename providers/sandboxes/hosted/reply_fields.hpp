#pragma once

// What several vendors say, or read, in the same way.

#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

/// An exit status. Services leave out one that is zero.
int status_field(const value& object, std::string_view name);

inline auto text_named(const char* name) {
  return [name](const value& object) {
    return std::string{text_field(object, name)};
  };
}

listed listed_as(const value& sandbox, const char* id, const value& tags,
                 const char* label);

/// `read` gives an empty label for a sandbox that is to be left out. Anything
/// but a list is `unsure`, lest it pass for an empty one.
outcome<page> page_of(const value& items, std::string_view next,
                      const std::function<listed(const value&)>& read);

} // namespace troupe::core::hosted
