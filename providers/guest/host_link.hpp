#pragma once

#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// The guest's two non-blocking streams to its host.
struct host_link {
  /// Takes the standard streams. With `tries_socket`, it uses the host's socket
  /// in their place if that can be reached.
  explicit host_link(bool tries_socket);

  descriptor in;
  descriptor out;

private:
  /// An engine takes a closed stream for the container's end.
  std::array<descriptor, 2> unused_;
};

} // namespace troupe::core::guest
