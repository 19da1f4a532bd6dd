#pragma once

#include <memory>
#include <utility>

#include "messages/values/host_list.hpp"

namespace troupe::core {

/// Reads what a command sends to the proxy: a `CONNECT`, or one request of
/// plain HTTP. Anything after that one request is dropped, since it might name
/// another host than the one that was checked.
class proxy_request {
public:
  proxy_request();
  ~proxy_request();

  /// Fails if the bytes are no such request, and must not be called again then.
  result<void> feed(std::string bytes);

  /// Null until the request's head is whole.
  const network_address* destination() const {
    return destination_ ? &*destination_ : nullptr;
  }
  bool is_a_tunnel() const { return is_a_tunnel_; }

  /// The head to send on, for plain HTTP. Another proxy is sent the whole URL.
  /// `more` holds further header lines.
  std::string head(bool is_for_a_proxy, std::string_view more) const;

  /// Takes the bytes that follow the head and may be sent on.
  std::string take_body() { return std::exchange(body_, {}); }

private:
  struct parser;

  result<void> read_head();

  std::unique_ptr<parser> parser_;
  std::string unread_;
  std::size_t head_size_ = 0;
  std::optional<network_address> destination_;
  bool is_a_tunnel_ = false;
  std::string path_;
  std::string body_;
};

} // namespace troupe::core
