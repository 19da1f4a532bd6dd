#pragma once

// Finds the container engine that the user's settings lead to. Everything here
// blocks, to read those settings.

#include "providers/io/environment.hpp"

namespace troupe::core {

struct container_engine {
  std::string name; ///< `docker` or `podman`.
  bool is_remote = false;
  /// The variables that point the command at this engine.
  environment::variables variables;
  bool uses_selinux = false; ///< This machine's kernel does.
};

container_engine find_engine(const std::string& provider,
                             const environment& host);

/// The engine of a provider. For `container` that is `docker` or `podman`,
/// whichever is on `PATH`, Docker first.
std::string engine_of(const std::string& provider, const environment& host);

/// Whether the engine cannot see this machine's files.
bool is_remote_engine(const std::string& engine, const environment& host);

} // namespace troupe::core
