#pragma once

// What `troupe serve` and its remote proxy say to each other, after the proxy's
// first line, which is its port.

#include "providers/guest/framing.hpp"

namespace troupe::core::wire {

/// A chunk of one client's stream, in either direction. A new client's first
/// chunk is empty.
struct proxy_frame {
  std::uint64_t client = 0;
  std::string bytes;
  /// Ends the stream. In a frame for the client, `bytes` then says why.
  bool is_last = false;
};

inline auto fields(proxy_frame& x) {
  return std::tie(x.client, x.bytes, x.is_last);
}

} // namespace troupe::core::wire
