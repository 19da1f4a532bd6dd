#include "messages/text/json_text.hpp"

#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <utility>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

void append_escape(std::string& out, char byte) {
  constexpr std::string_view named = "\n\"\\\t\r\b\f";
  constexpr std::string_view names = "n\"\\trbf";
  constexpr std::string_view digits = "0123456789abcdef";
  out += '\\';
  for (std::size_t at = 0; at < named.size(); ++at)
    if (named[at] == byte)
      return out.push_back(names[at]);
  out.append("u00").append({digits[byte / 16], digits[byte % 16]});
}

bool needs_escape(char byte) {
  return static_cast<unsigned char>(byte) < ' ' || byte == '"' || byte == '\\';
}

/// Returns the index of the first byte from `at` that needs an escape, or the
/// text's size.
std::size_t next_to_escape(std::string_view text, std::size_t at) {
  constexpr std::uint64_t each_byte = 0x0101010101010101;
  // Marks the bytes that are under `limit`. Only the lowest mark is reliable,
  // since a borrow may mark higher bytes too.
  const auto below = [](std::uint64_t all, std::uint64_t limit) {
    return (all - each_byte * limit) & ~all & each_byte * 0x80;
  };
  if constexpr (std::endian::native == std::endian::little)
    for (std::uint64_t word = 0; at + 8 <= text.size(); at += 8) {
      std::memcpy(&word, &text[at], sizeof word);
      if (const auto marks = below(word, ' ') |
                             below(word ^ each_byte * '"', 1) |
                             below(word ^ each_byte * '\\', 1))
        return at + static_cast<std::size_t>(std::countr_zero(marks)) / 8;
    }
  while (at < text.size() && !needs_escape(text[at]))
    ++at;
  return at;
}

void append_escaped(std::string& out, std::string_view text) {
  for (std::size_t from = 0;;) {
    const auto at = next_to_escape(text, from);
    out += text.substr(from, at - from);
    if (at == text.size())
      return;
    append_escape(out, text[at]);
    from = at + 1;
  }
}

template <class Number>
void append_number(std::string& out, Number number) {
  std::array<char, 64> digits{};
  out.append(digits.data(),
             std::to_chars(digits.begin(), digits.end(), number).ptr);
}

/// Prints a fraction directly. Every event has a time, and nlohmann's `dump`
/// builds a whole printer for each number.
void append_fraction(std::string& out, const value& content) {
  const auto number = content.get<double>();
  if (!(number >= 1e-4 && number < 1e15) || std::trunc(number) == number)
    return void(out += content.dump());
  std::array<char, 64> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number,
                                          std::chars_format::fixed)
                                .ptr);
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

void append_json(std::string& out, const value& content) {
  const char* comma = "";
  switch (content.type()) {
  case value::value_t::object:
    out += '{';
    for (const auto& [key, inner] : content.get_ref<const value::object_t&>()) {
      append_json_text(out += std::exchange(comma, ","), key);
      append_json(out += ':', inner);
    }
    out += '}';
    return;
  case value::value_t::array:
    out += '[';
    for (const auto& item : content.get_ref<const value::array_t&>())
      append_json(out += std::exchange(comma, ","), item);
    out += ']';
    return;
  case value::value_t::string:
    return append_json_text(out, content.get_ref<const std::string&>());
  case value::value_t::number_unsigned:
    return append_number(out, content.get<std::uint64_t>());
  case value::value_t::number_integer:
    return append_number(out, content.get<std::int64_t>());
  case value::value_t::number_float:
    return append_fraction(out, content);
  case value::value_t::boolean:
    out += content.get<bool>() ? "true" : "false";
    return;
  case value::value_t::null:
    out += "null";
    return;
  default:
    out += content.dump();
  }
}

} // namespace troupe::core
