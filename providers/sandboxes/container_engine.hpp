#pragma once

// Which engine the user's settings lead to. All of this blocks, to read them.

#include "providers/io/environment.hpp"

namespace troupe::core {

struct container_engine {
  std::string name; ///< `docker` or `podman`.
  bool is_remote = false;
  environment::variables variables; ///< What points its command at it.
};

container_engine find_engine(const std::string& provider,
                             const environment& host);

/// For `container`, `docker` or `podman`: whichever is on `PATH`, Docker first.
std::string engine_of(const std::string& provider, const environment& host);

/// Whether the engine cannot see this machine's files.
bool is_remote_engine(const std::string& engine, const environment& host);

} // namespace troupe::core
