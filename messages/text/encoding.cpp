#include "messages/text/encoding.hpp"

#include <iconv.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

using namespace std::string_view_literals;

const char* encoding_of(std::string_view bytes) {
  if (bytes.starts_with("\xFF\xFE\0\0"sv) ||
      bytes.starts_with("\0\0\xFE\xFF"sv))
    return "UTF-32";
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF"))
    return "UTF-16";
  // Text has no NUL, so one in the first character is half of a UTF-16 unit.
  if (const auto nul = bytes.substr(0, 2).find('\0'); nul != bytes.npos)
    return nul == 0 ? "UTF-16BE" : "UTF-16LE";
  return bytes.starts_with("\xEF\xBB\xBF") || is_utf8(bytes) ? "UTF-8"
                                                             : "WINDOWS-1252";
}

} // namespace

result<std::string> to_utf8(std::string bytes) {
  const char* encoding = encoding_of(bytes);
  bool decoded = is_utf8(bytes);
  if (encoding != "UTF-8"sv) {
    std::string text(bytes.size() * 3, '\0');
    char* in = bytes.data();
    char* out = text.data();
    auto in_left = bytes.size();
    auto out_left = text.size();
    iconv_t converter = ::iconv_open("UTF-8", encoding);
    decoded = reinterpret_cast<std::intptr_t>(converter) != -1;
    if (decoded) {
      ::iconv(converter, &in, &in_left, &out, &out_left);
      ::iconv_close(converter);
    }
    decoded = decoded && in_left == 0;
    bytes = text.substr(0, text.size() - out_left);
  }
  if (!decoded || bytes.find('\0') != std::string::npos)
    return fail("it is not text; save it as UTF-8");
  if (bytes.starts_with("\xEF\xBB\xBF"))
    bytes.erase(0, 3);
  return bytes;
}

} // namespace troupe::core
