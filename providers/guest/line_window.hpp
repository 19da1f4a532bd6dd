#pragma once

// What the file calls decide, apart from how they reach a file, so that the
// guest and the adapter for plain sandboxes answer alike.

#include <algorithm>
#include <cstring>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

inline tl::unexpected<error> outside(std::string_view path) {
  return fail(
      std::string{path} +
      " leads outside the workspace; file tools work only beneath /workspace");
}

inline tl::unexpected<error> stale(const std::string& path) {
  return fail(path +
              " has changed since you last read or wrote it; read it again "
              "before you write");
}

inline tl::unexpected<error> too_large_to_edit(const std::string& path) {
  return fail(path + " is too large to edit; use execute_command");
}

/// Takes the lines that a read asks for from a file's chunks, in order.
struct line_window {
  /// False once the window is full and the file is known to go on.
  bool take(std::string_view chunk) {
    // Most reads want a whole small file, whose lines need not be counted.
    if (call.skip_lines == 0 && found.text.empty() &&
        chunk.size() == found.size &&
        chunk.size() <= std::min(call.max_bytes, call.max_lines)) {
      found.text = chunk;
      return true;
    }
    while (!chunk.empty()) {
      const auto end = std::min(chunk.find('\n'), chunk.size() - 1) + 1;
      if (line >= call.skip_lines) {
        const auto room = line - call.skip_lines < call.max_lines
                              ? call.max_bytes - found.text.size()
                              : 0;
        found.text += chunk.substr(0, std::min<std::size_t>(end, room));
        found.more = end > room;
        if (found.more)
          return false;
      }
      line += chunk[end - 1] == '\n' ? 1 : 0;
      chunk.remove_prefix(end);
    }
    return true;
  }

  const read_file& call;
  file_text found{};
  std::uint64_t line = 0;
};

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
