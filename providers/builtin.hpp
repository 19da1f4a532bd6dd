#pragma once

#include "messages/values/catalogue.hpp"
#include "providers/io/environment.hpp"

namespace troupe {

/// The providers, tools and models that troupe comes with.
catalogue builtin_catalogue();

/// The real outside world. Starts the I/O thread, which ends with the last
/// copy of the result, once every sandbox is released.
services builtin_services(environment host);

} // namespace troupe
