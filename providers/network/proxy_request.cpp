#include "providers/network/proxy_request.hpp"

#include <boost/beast/http/parser.hpp>
#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

namespace beast_http = boost::beast::http;

constexpr std::uint32_t longest_head = 64 * 1024;

/// The parser only has to find where the body ends, since the bytes go on as
/// they came.
struct skipped_body {
  struct value_type {};

  struct reader {
    template <class Head>
    reader(Head&, value_type&) {}

    static void init(const boost::optional<std::uint64_t>&,
                     boost::beast::error_code& failure) {
      failure = {};
    }

    template <class Buffers>
    std::size_t put(const Buffers& given, boost::beast::error_code& failure) {
      failure = {};
      return boost::asio::buffer_size(given);
    }

    static void finish(boost::beast::error_code& failure) { failure = {}; }
  };
};

std::string_view as_view(boost::beast::string_view text) {
  return {text.data(), text.size()};
}

bool is_for_this_hop(const std::string& name) {
  return name.starts_with("proxy-") || name == "connection" ||
         name == "keep-alive" || name == "upgrade" || name == "host";
}

} // namespace

struct proxy_request::parser : beast_http::request_parser<skipped_body> {};

proxy_request::proxy_request() : parser_(std::make_unique<parser>()) {
  parser_->header_limit(longest_head);
  parser_->body_limit(UINT64_MAX);
}

proxy_request::~proxy_request() = default;

result<void> proxy_request::read_head() {
  auto target = as_view(parser_->get().target());
  is_a_tunnel_ = parser_->get().method() == beast_http::verb::connect;
  if (!is_a_tunnel_) {
    constexpr std::string_view scheme = "http://";
    if (lowercase(target.substr(0, scheme.size())) != scheme)
      return fail("this is a proxy: send it CONNECT, or a whole http:// URL");
    target.remove_prefix(scheme.size());
    const auto end = std::min(target.find_first_of("/?"), target.size());
    path_ = target.substr(end);
    if (!path_.starts_with('/'))
      path_.insert(0, "/");
    target = target.substr(0, end);
  }
  auto parsed = parse_destination(target);
  if (!parsed || (is_a_tunnel_ && parsed->port == 0))
    return fail("the request names no host and port");
  if (parsed->port == 0)
    parsed->port = 80;
  destination_ = std::move(*parsed);
  return {};
}

result<void> proxy_request::feed(std::string bytes) {
  if (is_a_tunnel_) {
    body_ = body_.empty() ? std::move(bytes) : body_ + bytes;
    return {};
  }
  std::string_view rest = unread_.append(bytes);
  while (!rest.empty() && !parser_->is_done() && !is_a_tunnel_) {
    boost::beast::error_code failure;
    const bool is_in_body = parser_->is_header_done();
    // Beast 1.74 asserts that it is never resumed on so little of a last chunk.
    if (is_in_body && parser_->chunked() && rest.size() < 5 &&
        rest.starts_with("0\r\n"))
      break;
    const auto used = parser_->put(
        boost::asio::const_buffer{rest.data(), rest.size()}, failure);
    if (failure && failure != beast_http::error::need_more)
      return fail("the request is not HTTP: " + failure.message());
    if (is_in_body)
      body_ += rest.substr(0, used);
    else
      head_size_ += used;
    rest.remove_prefix(used);
    if (head_size_ > longest_head || (failure && rest.size() > longest_head))
      return fail("the request's head is too long");
    if (!is_in_body && parser_->is_header_done())
      if (auto read = read_head(); !read)
        return read;
    if (failure)
      break;
  }
  if (is_a_tunnel_)
    body_ = rest;
  unread_ = is_a_tunnel_ || parser_->is_done() ? "" : std::string{rest};
  return {};
}

std::string proxy_request::head(bool is_for_a_proxy,
                                std::string_view more) const {
  auto to = destination_.value_or(network_address{});
  if (to.port == 80)
    to.port = 0;
  const auto& request = parser_->get();
  auto text =
      fmt::format("{} {}{} HTTP/1.{}\r\nHost: {}\r\nConnection: close\r\n{}",
                  as_view(request.method_string()),
                  is_for_a_proxy ? "http://" + authority_of(to) : "", path_,
                  request.version() % 10, authority_of(to), more);
  for (const auto& line : request)
    if (const auto name = as_view(line.name_string());
        !is_for_this_hop(lowercase(name)))
      text += fmt::format("{}: {}\r\n", name, as_view(line.value()));
  return text + "\r\n";
}

} // namespace troupe::core
