#include "messages/text/encoding.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include <fmt/format.h>
#include <iconv.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

using namespace std::string_view_literals;

constexpr auto utf8_mark = "\xEF\xBB\xBF"sv;

using converter = std::unique_ptr<void, int (*)(iconv_t)>;

converter converter_from(std::string_view written) {
  auto name = lowercase(trim(written));
  auto dashed = name;
  std::ranges::replace(dashed, '_', '-');
  auto bare = dashed;
  std::erase(bare, '-');
  // To iconv, no name means the locale's, and a slash starts `//IGNORE`.
  if (!bare.empty() && name.find('/') == name.npos)
    for (const auto& each : {name, dashed, bare == "utf8sig" ? "utf8" : bare})
      if (iconv_t opened = ::iconv_open("UTF-8", each.c_str());
          reinterpret_cast<std::intptr_t>(opened) != -1)
        return {opened, ::iconv_close};
  return {nullptr, ::iconv_close};
}

/// Converts as much of `bytes` as is valid, and returns whether that was all.
bool convert(const converter& from, std::string& bytes, std::string& text) {
  char* in = bytes.data();
  auto in_left = bytes.size();
  text.reserve(bytes.size());
  std::array<char, 16 * 1024> buffer{};
  for (bool is_last = false; !is_last;) {
    char* out = buffer.data();
    auto out_left = buffer.size();
    // A call with no input yields a letter that was waiting for its accent.
    is_last = in_left == 0;
    const bool stuck = ::iconv(from.get(), is_last ? nullptr : &in, &in_left,
                               &out, &out_left) == SIZE_MAX &&
                       errno != E2BIG;
    text.append(buffer.data(), out);
    if (stuck)
      return false;
  }
  return true;
}

std::size_t line_after(std::string_view text) {
  return 1 + static_cast<std::size_t>(std::max(std::ranges::count(text, '\n'),
                                               std::ranges::count(text, '\r')));
}

std::size_t first_line_not_utf8(std::string_view bytes) {
  for (std::size_t at = 0;;) {
    const auto end = bytes.find_first_of("\r\n", at);
    if (end == bytes.npos || !is_utf8(bytes.substr(at, end - at)))
      return line_after(bytes.substr(0, at));
    at = end + 1;
  }
}

} // namespace

bool is_known_encoding(std::string_view name) {
  return converter_from(name) != nullptr;
}

result<std::string> to_utf8(std::string bytes, std::string_view encoding) {
  const auto not_text = [&](std::size_t line) {
    return fail(fmt::format("line {} is not {} text", line, encoding));
  };
  if (encoding != "UTF-8") {
    const auto from = converter_from(encoding);
    if (!from)
      return fail(fmt::format("'{}' is not an encoding", excerpt(encoding)));
    std::string text;
    if (!convert(from, bytes, text))
      return not_text(line_after(text));
    bytes = std::move(text);
  }
  if (!is_utf8(bytes))
    return not_text(first_line_not_utf8(bytes));
  if (const auto nul = bytes.find('\0'); nul != bytes.npos)
    return not_text(line_after(std::string_view{bytes}.substr(0, nul)));
  if (bytes.starts_with(utf8_mark))
    bytes.erase(0, utf8_mark.size());
  return bytes;
}

std::string_view marked_encoding(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) ||
      bytes.starts_with("\0\0\xFE\xFF"sv))
    return "UTF-32";
  return bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")
             ? "UTF-16"
             : "UTF-8";
}

result<guessed_text> guess_text(std::string bytes) {
  auto encoding = marked_encoding(bytes);
  std::size_t foreign_line = 0;
  if (encoding == "UTF-8" && !bytes.starts_with(utf8_mark)) {
    // Text has no NUL, so one in the first character is half of a UTF-16 unit.
    if (const auto nul = bytes.substr(0, 2).find('\0'); nul != bytes.npos) {
      encoding = nul == 0 ? "UTF-16BE" : "UTF-16LE";
    } else if (!is_utf8(bytes)) {
      encoding = "Windows-1252";
      foreign_line = first_line_not_utf8(bytes);
    }
  }
  auto text = to_utf8(std::move(bytes), encoding);
  if (!text)
    return fail(fmt::format("it is not text; save it as UTF-8 ({})",
                            text.error().message));
  return guessed_text{std::move(*text), foreign_line};
}

} // namespace troupe::core
