#pragma once

// What several vendors put into their requests in the same way.

#include "messages/text/shell_text.hpp"
#include "providers/sandboxes/hosted/vendor.hpp"

namespace troupe::core::hosted {

inline constexpr const char* owner_tag = "troupe_owner";
inline constexpr const char* label_tag = "troupe_label";

/// The tags for a service that keeps a mapping with each sandbox.
inline value tags_of(const create_request& wanted) {
  return {{owner_tag, wanted.owner}, {label_tag, wanted.label}};
}

/// Wraps a script for a service that may feed its command line to any shell.
inline std::string for_any_shell(const std::string& script) {
  return "/bin/sh -c " + shell_quoted(script) + " </dev/null";
}

} // namespace troupe::core::hosted
