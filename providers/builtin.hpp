#pragma once

#include "messages/values/catalogue.hpp"
#include "messages/values/plain_sandbox.hpp"
#include "providers/io/environment.hpp"

namespace troupe::core {

/// A provider of the application's own, to stand beside the built-in ones.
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
