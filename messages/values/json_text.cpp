#include "messages/values/json_text.hpp"

#include <cstdint>
#include <cstring>

#include "messages/values/text.hpp"

namespace troupe::core {
namespace {

void append_escape(std::string& out, char byte) {
  constexpr std::string_view named = "\"\\\n\t\r\b\f";
  constexpr std::string_view names = "\"\\ntrbf";
  constexpr std::string_view digits = "0123456789abcdef";
  out += '\\';
  if (const auto at = named.find(byte); at != named.npos)
    out += names[at];
  else
    out.append("u00").append({digits[byte / 16], digits[byte % 16]});
}

bool needs_escape(char byte) {
  return static_cast<unsigned char>(byte) < ' ' || byte == '"' || byte == '\\';
}

/// The same for eight bytes at once.
bool any_needs_escape(const char* bytes) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  std::uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  const auto below = [](std::uint64_t all, std::uint64_t limit) {
    return (all - each_byte * limit) & ~all & each_byte * 0x80;
  };
  return (below(word, ' ') | below(word ^ each_byte * '"', 1) |
          below(word ^ each_byte * '\\', 1)) != 0;
}

void append_escaped(std::string& out, std::string_view text) {
  for (std::size_t at = 0;;) {
    const auto from = at;
    while (at + 8 <= text.size() && !any_needs_escape(&text[at]))
      at += 8;
    while (at < text.size() && !needs_escape(text[at]))
      ++at;
    out.append(text.data() + from, at - from);
    if (at == text.size())
      return;
    append_escape(out, text[at++]);
  }
}

} // namespace

void append_json_text(std::string& out, std::string_view text) {
  out += '"';
  if (is_utf8(text))
    append_escaped(out, text);
  else
    append_escaped(out, valid_utf8(text));
  out += '"';
}

} // namespace troupe::core
