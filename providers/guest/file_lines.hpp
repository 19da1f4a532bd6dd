#pragma once

// Looks at a file's bytes as text. The guest cannot link the host's functions
// on text, and the shell adapter shares these so that both answer alike.

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

namespace troupe::core::guest {

inline constexpr std::string_view utf8_mark = "\xEF\xBB\xBF";

inline bool continues_a_character(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

/// Whether `bytes` are UTF-8, by the table of RFC 3629.
inline bool is_well_formed(std::string_view bytes) {
  for (std::size_t at = 0; at < bytes.size();) {
    const auto first = static_cast<unsigned char>(bytes[at++]);
    if (first < 0x80)
      continue;
    const std::size_t more = first >= 0xF0 ? 3 : first >= 0xE0 ? 2 : 1;
    const auto rest = bytes.substr(at, more);
    if (first < 0xC2 || first > 0xF4 || rest.size() < more ||
        !std::ranges::all_of(rest, continues_a_character))
      return false;
    const auto second = static_cast<unsigned char>(rest[0]);
    if ((first == 0xE0 && second < 0xA0) || (first == 0xED && second > 0x9F) ||
        (first == 0xF0 && second < 0x90) || (first == 0xF4 && second > 0x8F))
      return false;
    at += more;
  }
  return true;
}

inline bool has_a_utf16_mark(std::string_view bytes) {
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF");
}

inline bool is_binary(std::string_view bytes) {
  return bytes.find('\0') != std::string_view::npos;
}

/// Like `find`, but linear on repetitive text too.
inline std::size_t find_text(std::string_view text, std::string_view wanted,
                             std::size_t from = 0) {
  const auto* found = static_cast<const char*>(::memmem(
      text.data() + from, text.size() - from, wanted.data(), wanted.size()));
  return found == nullptr ? std::string_view::npos
                          : static_cast<std::size_t>(found - text.data());
}

inline std::size_t count_line_ends(std::string_view text) {
  std::size_t count = 0;
  for (auto at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1))
    ++count;
  return count;
}

/// The offset at which the line that holds offset `at` starts.
inline std::size_t start_of_line(std::string_view text, std::size_t at) {
  return at == 0 ? 0 : text.rfind('\n', at - 1) + 1;
}

/// Takes the first line off `text`, and returns it without its line end.
inline std::string_view take_line(std::string_view& text) {
  auto line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  if (line.ends_with('\r'))
    line.remove_suffix(1);
  return line;
}

/// Turns each CRLF into LF.
inline std::string with_bare_line_ends(std::string_view text) {
  std::string bare;
  bare.reserve(text.size());
  for (auto at = text.find("\r\n"); at != text.npos; at = text.find("\r\n")) {
    bare.append(text.substr(0, at)) += '\n';
    text.remove_prefix(at + 2);
  }
  return bare.append(text);
}

/// Returns a line as UTF-8 of a length fit to show. Of a long line, that is the
/// part around offset `focus`.
inline std::string shown_line(std::string_view line, std::size_t focus = 0) {
  constexpr std::size_t longest = 500;
  auto from = line.size() <= longest || focus < longest / 2
                  ? 0
                  : std::min(focus - longest / 2, line.size() - longest);
  auto to = std::min(from + longest, line.size());
  for (auto* edge : {&from, &to})
    for (int step = 0; step < 3 && *edge > 0 && *edge < line.size() &&
                       continues_a_character(line[*edge]);
         ++step)
      --*edge;
  std::string shown{line.substr(from, to - from)};
  const bool is_utf8 = is_well_formed(shown);
  for (char& next : shown)
    if (next == '\0' || (!is_utf8 && static_cast<unsigned char>(next) >= 0x80))
      next = '?';
  return (from > 0 ? "[...]" : "") + shown + (to < line.size() ? "[...]" : "");
}

} // namespace troupe::core::guest
