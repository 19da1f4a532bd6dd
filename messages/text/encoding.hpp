#pragma once

// Turns bytes into UTF-8 text. The C library may load a converter, so an actor
// must not call these.

#include <cstddef>
#include <string>
#include <string_view>

#include "messages/values/result.hpp"

namespace troupe::core {

/// Whether iconv has this encoding, under its own name or under Python's.
bool is_known_encoding(std::string_view name);

/// Converts from a known encoding, and drops a byte-order mark. Fails, naming
/// the line, at bytes that are not text in that encoding.
result<std::string> to_utf8(std::string bytes, std::string_view encoding);

/// Returns the encoding that a byte-order mark names, and otherwise UTF-8.
std::string_view marked_encoding(std::string_view bytes);

struct guessed_text {
  std::string text;
  /// The first line that is not UTF-8, if the text was taken for Windows-1252.
  /// The user must be told, since one stray byte garbles every other accent.
  std::size_t foreign_line = 0;
};

/// Reads unmarked bytes as UTF-8 if they are valid, and otherwise as
/// Windows-1252. Only workflows and loops' files that name no encoding are read
/// this way, because users' files rely on it. Nothing else may guess.
result<guessed_text> guess_text(std::string bytes);

} // namespace troupe::core
