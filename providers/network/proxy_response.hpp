#pragma once

#include <string>

namespace troupe::core {

/// Makes a server's answer to plain HTTP say `Connection: close`. The proxy
/// takes one request on a connection, and a client that is not told so sends
/// its next into one that is closing.
class proxy_response {
public:
  /// Returns the bytes to pass on. Empty `bytes` mean that the answer has
  /// ended. What is not HTTP passes unchanged.
  std::string feed(std::string bytes);

private:
  std::string unread_;
  bool has_passed_the_head_ = false;
};

} // namespace troupe::core
