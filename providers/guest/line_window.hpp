#pragma once

// How `read_file` chooses its lines. The guest and the shell adapter share
// this, so that both answer alike.

#include <algorithm>

#include "messages/values/sandbox_calls.hpp"

namespace troupe::core::guest {

/// Takes the lines that a read asks for from a file's chunks, in order.
struct line_window {
  /// Returns false once the window is full and the file is known to go on.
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

} // namespace troupe::core::guest
