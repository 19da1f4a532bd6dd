#include "messages/text/text.hpp"

#include <array>
#include <charconv>
#include <clocale>
#include <cmath>
#include <cstring>
#include <cwchar>
#include <cwctype>

#include <fmt/format.h>

namespace troupe::core {
namespace {

struct character {
  char32_t code = 0;
  std::size_t size = 0; ///< Zero if the bytes do not start with a character.
};

bool continues(char byte) {
  return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80;
}

std::size_t size_from_lead(char byte) {
  const auto lead = static_cast<unsigned char>(byte);
  if (lead < 0x80)
    return 1;
  if (lead < 0xC2 || lead > 0xF4)
    return 0;
  return lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
}

character first_character(std::string_view bytes) {
  const auto size = size_from_lead(bytes.front());
  char32_t code = static_cast<unsigned char>(bytes.front());
  if (size == 1)
    return {code, 1};
  if (size == 0 || size > bytes.size())
    return {};
  code &= 0x7FU >> size;
  for (const char byte : bytes.substr(1, size - 1)) {
    if (!continues(byte))
      return {};
    code = code << 6U | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  const bool overlong = code < (size == 3 ? 0x800U : size == 4 ? 0x10000U : 0U);
  const bool surrogate = code >= 0xD800 && code <= 0xDFFF;
  return overlong || surrogate || code > 0x10FFFF ? character{}
                                                  : character{code, size};
}

template <std::size_t Words>
bool starts_with_ascii(std::string_view bytes) {
  std::array<std::uint64_t, Words> words{};
  if (bytes.size() < sizeof words)
    return false;
  std::memcpy(words.data(), bytes.data(), sizeof words);
  std::uint64_t any = 0;
  for (const auto word : words)
    any |= word;
  return (any & 0x8080808080808080) == 0;
}

void append_wide(std::string& out, char32_t code) {
  const unsigned rest = code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
  out += static_cast<char>(0xFF80U >> rest | code >> (6 * rest));
  for (unsigned left = rest; left > 0; --left)
    out += static_cast<char>(0x80U | (code >> (6 * (left - 1)) & 0x3FU));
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

/// One of our own: the process's belongs to whoever embeds us. May be null.
locale_t unicode_locale() {
  static const locale_t unicode = newlocale(LC_CTYPE_MASK, "C.UTF-8", {});
  return unicode;
}

std::size_t columns_of(char32_t code) {
  if (code < 0x80)
    return 1;
  auto* const before = uselocale(unicode_locale());
  const int width = wcwidth(static_cast<wchar_t>(code));
  uselocale(before);
  return width < 0 ? 1 : static_cast<std::size_t>(width);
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
    auto* const unicode = unicode_locale();
    const char32_t lower = unicode ? towlower_l(next.code, unicode) : next.code;
    if (lower < 0x80)
      out += static_cast<char>(lower);
    else
      append_wide(out, lower);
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
  while (starts_with_ascii<4>(bytes))
    bytes.remove_prefix(32);
  while (!bytes.empty()) {
    const auto size = static_cast<unsigned char>(bytes.front()) >= 0x80
                          ? first_character(bytes).size
                      : starts_with_ascii<1>(bytes) ? 8
                                                    : 1;
    if (size == 0)
      return false;
    bytes.remove_prefix(size);
  }
  return true;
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
    if (!continues(byte))
      return size_from_lead(byte) > back ? bytes.substr(0, bytes.size() - back)
                                         : bytes;
  }
  return bytes;
}

std::string_view without_cut_start(std::string_view bytes) {
  for (int left = 3; left > 0 && !bytes.empty() && continues(bytes[0]); --left)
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
