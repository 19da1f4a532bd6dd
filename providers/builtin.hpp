#pragma once

#include "messages/interfaces/plain_sandbox.hpp"
#include "messages/interfaces/services.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core {

/// A test seam: it puts a provider beside the built-in ones, so that the
/// conformance suite can reach the adapter through the command. Applications
/// use `troupe::sandbox_provider`.
struct own_provider {
  provider_traits traits;
  plain_sandbox_maker make;
};

/// The providers, tools and models that troupe comes with.
catalogue builtin_catalogue(const std::vector<own_provider>& added = {});

/// The real outside world. Starts the I/O thread, which ends with the last
/// copy of the result, once every sandbox is released. `program` is the
/// troupe command, if this is it: a keeper runs it to remove a hosted sandbox.
services builtin_services(environment host,
                          std::vector<own_provider> added = {},
                          std::string program = {});

} // namespace troupe::core
