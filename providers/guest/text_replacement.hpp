#pragma once

// How `replace_text` edits a file. The guest and the shell adapter share this,
// so that both answer alike.

#include <cstring>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

inline tl::unexpected<error> too_large_to_edit(const std::string& path) {
  return fail(path + " is too large to edit; use execute_command");
}

/// Edits `content`, or fails unless `old_text` occurs in it exactly once.
inline result<void> replace_once(std::string& content,
                                 const replace_text& call) {
  // memmem stays linear on repetitive text, where std::string::find does not.
  const auto find_from = [&](std::size_t from) {
    return static_cast<const char*>(
        ::memmem(content.data() + from, content.size() - from,
                 call.old_text.data(), call.old_text.size()));
  };
  const char* match = call.old_text.empty() ? nullptr : find_from(0);
  if (match == nullptr)
    return fail("old_str does not occur in " + call.path +
                "; read the file and copy the text exactly");
  const auto at = static_cast<std::size_t>(match - content.data());
  if (find_from(at + 1) != nullptr)
    return fail("old_str occurs more than once in " + call.path +
                "; include more of the text around it");
  content.replace(at, call.old_text.size(), call.new_text);
  return {};
}

} // namespace troupe::core::guest
