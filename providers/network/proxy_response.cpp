#include "providers/network/proxy_response.hpp"

#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <fmt/format.h>

namespace troupe::core {

std::string proxy_response::feed(std::string bytes) {
  namespace http = boost::beast::http;
  constexpr std::uint32_t longest = 64 * 1024;
  if (has_passed_the_head_)
    return bytes;
  unread_ += bytes;
  std::string passed;
  while (!has_passed_the_head_) {
    http::response_parser<http::empty_body> parser;
    parser.header_limit(longest);
    parser.skip(true);
    boost::beast::error_code failure;
    // Parsing only a whole head keeps the cost of one that trickles in low.
    const auto end = unread_.find("\r\n\r\n");
    if (end == std::string::npos && !bytes.empty() &&
        unread_.size() < longest &&
        std::string_view{"HTTP/"}.starts_with(unread_.substr(0, 5)))
      return passed;
    const auto used = parser.put(
        boost::asio::const_buffer{unread_.data(), unread_.size()}, failure);
    const auto& head = parser.get();
    if (failure || !parser.is_header_done())
      break;
    has_passed_the_head_ = head.result_int() >= 200;
    passed += unread_.substr(0, unread_.find("\r\n") + 2);
    for (const auto& line : head)
      if (line.name() != http::field::connection &&
          line.name() != http::field::proxy_connection &&
          line.name() != http::field::keep_alive)
        passed += fmt::format("{}: {}\r\n", std::string{line.name_string()},
                              std::string{line.value()});
    passed += has_passed_the_head_ ? "Connection: close\r\n\r\n" : "\r\n";
    unread_.erase(0, used);
  }
  has_passed_the_head_ = true;
  return passed + std::exchange(unread_, {});
}

} // namespace troupe::core
