#pragma once

// Puts the built-in providers, tools and models together as `services`.

#include "messages/interfaces/plain_sandbox.hpp"
#include "messages/interfaces/services.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core {

/// A provider that a test adds to the built-in ones, so that the conformance
/// suite can reach the shell adapter through the command. Applications use
/// `troupe::sandbox_provider`.
struct own_provider {
  provider_traits traits;
  plain_sandbox_maker make;
};

/// The providers, tools and models that troupe comes with.
catalogue builtin_catalogue(const std::vector<own_provider>& added = {});

/// Makes the real services, and starts the I/O thread. That thread ends with
/// the last copy of the result, once every sandbox is released. `program` is
/// the path of the troupe command, or empty in another application: a watchdog
/// runs that command to remove a hosted sandbox.
services builtin_services(environment host,
                          std::vector<own_provider> added = {},
                          std::string program = {});

} // namespace troupe::core
