#include "messages/text/base64.hpp"

#include <algorithm>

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

std::string from_base64(std::string_view text) {
  std::string bytes(base64::decoded_size(text.size()) + 3, '\0');
  std::size_t size = 0;
  while (!text.empty()) {
    const auto [written, read] =
        base64::decode(bytes.data() + size, text.data(), text.size());
    size += written;
    text.remove_prefix(std::min(read + 1, text.size()));
  }
  bytes.resize(size);
  return bytes;
}

} // namespace troupe::core
