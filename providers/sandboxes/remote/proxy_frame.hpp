#pragma once

// What `troupe serve` and its courier say to each other, after the courier's
// first line, which is its port.

#include "providers/guest/framing.hpp"

namespace troupe::core::wire {

/// A piece of one client's stream, in either direction. A new client's first is
/// empty.
struct proxy_frame {
  std::uint64_t client = 0;
  std::string bytes;
  bool is_last = false; ///< Then `bytes` says why, if it is for the client.
};

inline auto fields(proxy_frame& x) {
  return std::tie(x.client, x.bytes, x.is_last);
}

} // namespace troupe::core::wire
