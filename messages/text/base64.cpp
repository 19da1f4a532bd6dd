#include "messages/text/base64.hpp"

#include <boost/beast/core/detail/base64.hpp>

namespace troupe::core {
namespace {

namespace base64 = boost::beast::detail::base64;

} // namespace

std::string to_base64(std::string_view bytes) {
  std::string text(base64::encoded_size(bytes.size()), '=');
  base64::encode(text.data(), bytes.data(), bytes.size());
  return text;
}

std::optional<std::string> from_base64(std::string_view text) {
  std::string digits{text};
  std::erase_if(digits, [](char next) { return next == '\n' || next == '\r'; });
  std::string bytes(base64::decoded_size(digits.size()) + 3, '\0');
  // Boost stops at the first byte that is not a digit, and reports no error.
  const auto [written, read] =
      base64::decode(bytes.data(), digits.data(), digits.size());
  const auto rest = std::string_view{digits}.substr(read);
  const std::string padding((4 - read % 4) % 4, '=');
  if (read % 4 == 1 || !(rest.empty() || rest == padding))
    return std::nullopt;
  bytes.resize(written);
  return bytes;
}

} // namespace troupe::core
