#include "messages/text/text.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <charconv>
#include <cmath>
#include <cstring>

#include <fmt/format.h>
#include <utf8proc.h>

namespace troupe::core {
namespace {

struct character {
  utf8proc_int32_t code = 0;
  std::size_t size = 0; ///< Zero if the bytes do not start with a character.
};

bool is_ascii(char byte) {
  return static_cast<unsigned char>(byte) < 0x80;
}

bool is_continuation(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

/// The size of the character that `byte` starts, or zero if it can start none.
std::size_t size_from_lead(char byte) {
  const auto lead = static_cast<unsigned char>(byte);
  // utf8proc's table also gives sizes to bytes that valid text never holds.
  return lead < 0xC2 || lead > 0xF4
             ? 0
             : static_cast<std::size_t>(utf8proc_utf8class[lead]);
}

character first_character(std::string_view bytes) {
  if (is_ascii(bytes.front()))
    return {bytes.front(), 1};
  utf8proc_int32_t code = 0;
  const auto size =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(bytes.data()),
                       std::ssize(bytes), &code);
  return size > 0 ? character{code, static_cast<std::size_t>(size)}
                  : character{};
}

/// The top bit of each of the first `8 * Words` bytes, folded into one word.
template <std::size_t Words>
std::uint64_t top_bits(std::string_view bytes) {
  std::array<std::uint64_t, Words> words{};
  std::memcpy(words.data(), bytes.data(), sizeof words);
  std::uint64_t any = 0;
  for (const auto word : words)
    any |= word;
  return any & 0x8080808080808080;
}

/// Skips leading ASCII a word at a time. Most text is ASCII, and utf8proc reads
/// only one character in each call.
std::string_view after_ascii(std::string_view bytes) {
  while (bytes.size() >= 32 && top_bits<4>(bytes) == 0)
    bytes.remove_prefix(32);
  if constexpr (std::endian::native == std::endian::little)
    for (; bytes.size() >= 8; bytes.remove_prefix(8))
      if (const auto marks = top_bits<1>(bytes)) {
        bytes.remove_prefix(static_cast<std::size_t>(std::countr_zero(marks)) /
                            8);
        return bytes;
      }
  while (!bytes.empty() && is_ascii(bytes.front()))
    bytes.remove_prefix(1);
  return bytes;
}

/// Builds a text from what `write` makes of each character or stray byte.
template <class Write>
std::string rewrite(std::string_view bytes, Write write) {
  std::string out;
  out.reserve(bytes.size());
  while (!bytes.empty()) {
    const auto next = first_character(bytes);
    const auto size = std::max<std::size_t>(next.size, 1);
    write(out, next, bytes.substr(0, size));
    bytes.remove_prefix(size);
  }
  return out;
}

std::size_t columns_of(utf8proc_int32_t code) {
  if (code < 0xA0)
    return 1;
  const auto width = static_cast<std::size_t>(utf8proc_charwidth(code));
  // Terminals give a spacing mark, such as a Hindi vowel sign, a column of its
  // own. utf8proc gives it none, so a row would wrap.
  return width == 0 && utf8proc_category(code) == UTF8PROC_CATEGORY_MC ? 1
                                                                       : width;
}

constexpr std::string_view replacement = "\xEF\xBF\xBD";

} // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n\f\v";
  const auto first = text.find_first_not_of(space);
  if (first == std::string_view::npos)
    return {};
  return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string lowercase(std::string_view text) {
  return rewrite(text, [](auto& out, character next, std::string_view bytes) {
    if (next.size <= 1) {
      const char byte = bytes.front();
      out += byte >= 'A' && byte <= 'Z' ? static_cast<char>(byte + 32) : byte;
      return;
    }
    std::array<utf8proc_uint8_t, 4> lower{};
    const auto size =
        utf8proc_encode_char(utf8proc_tolower(next.code), lower.data());
    out.append(lower.begin(), lower.begin() + size);
  });
}

std::vector<std::string_view> nonblank_lines(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of("\r\n"), text.size() - 1) + 1;
    if (const auto line = trim(text.substr(0, end)); !line.empty())
      lines.push_back(line);
    text.remove_prefix(end);
  }
  return lines;
}

std::optional<double> to_number(std::string_view text) {
  if (text.starts_with('+') && !text.starts_with("+-"))
    text.remove_prefix(1);
  double number = 0;
  const auto* end = text.data() + text.size();
  const auto read = std::from_chars(text.data(), end, number);
  if (read.ec != std::errc{} || read.ptr != end || !std::isfinite(number))
    return std::nullopt;
  return number;
}

bool is_utf8(std::string_view bytes) {
  while (bytes.size() >= 128 && top_bits<16>(bytes) == 0)
    bytes.remove_prefix(128);
  while (!(bytes = after_ascii(bytes)).empty()) {
    do {
      const auto size = first_character(bytes).size;
      if (size == 0)
        return false;
      bytes.remove_prefix(size);
    } while (!bytes.empty() && !is_ascii(bytes.front()));
  }
  return true;
}

std::size_t count_characters(std::string_view text) {
  return text.size() -
         static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string valid_utf8(std::string_view bytes) {
  if (is_utf8(bytes))
    return std::string{bytes};
  return rewrite(bytes, [](auto& out, character next, std::string_view same) {
    out += next.size == 0 ? replacement : same;
  });
}

std::string_view without_cut_end(std::string_view bytes) {
  for (std::size_t back = 1; back <= 3 && back <= bytes.size(); ++back) {
    const char byte = bytes[bytes.size() - back];
    if (!is_continuation(byte))
      return size_from_lead(byte) > back ? bytes.substr(0, bytes.size() - back)
                                         : bytes;
  }
  return bytes;
}

std::string_view without_cut_start(std::string_view bytes) {
  for (int left = 3; left > 0 && !bytes.empty() && is_continuation(bytes[0]);
       --left)
    bytes.remove_prefix(1);
  return bytes;
}

std::string excerpt(std::string_view text, std::size_t limit) {
  if (text.size() <= limit)
    return std::string{text};
  return fmt::format("{}...", without_cut_end(text.substr(0, limit)));
}

std::string in_mebibytes(std::size_t bytes) {
  return fmt::format("{:g} MiB", static_cast<double>(bytes) / (1024 * 1024));
}

std::string without_secrets(std::string url) {
  url = url.substr(0, url.find('?'));
  const auto scheme_end = url.find("://");
  const auto start = scheme_end == std::string::npos ? 0 : scheme_end + 3;
  const auto at = url.substr(0, url.find('/', start)).rfind('@');
  return at == std::string::npos ? url : url.erase(start, at + 1 - start);
}

std::string printable(std::string_view text) {
  return rewrite(text, [](auto& out, character next, std::string_view same) {
    const auto code = static_cast<std::uint32_t>(next.code);
    const bool control = (code < 0x20 && code != '\n' && code != '\t') ||
                         (code >= 0x7F && code < 0xA0);
    const bool reorders = (code >= 0x202A && code <= 0x202E) ||
                          (code >= 0x2066 && code <= 0x2069);
    if (next.size == 0)
      out += replacement;
    else if (control)
      out += fmt::format("\\x{:02x}", code);
    else if (reorders)
      out += fmt::format("\\u{:04x}", code);
    else
      out += same;
  });
}

text_extent within_columns(std::string_view text, std::size_t columns) {
  text_extent kept;
  while (kept.bytes < text.size()) {
    const auto next = first_character(text.substr(kept.bytes));
    const auto width = columns_of(next.code);
    if (kept.columns + width > columns)
      break;
    kept = {kept.bytes + std::max<std::size_t>(next.size, 1),
            kept.columns + width};
  }
  return kept;
}

} // namespace troupe::core
