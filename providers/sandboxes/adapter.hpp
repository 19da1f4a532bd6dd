#pragma once

#include "messages/values/plain_sandbox.hpp"
#include "providers/io/loop.hpp"

namespace troupe::core {

/// A whole provider from one that can only provision, execute and shut down.
/// The sandbox needs `sh`, /proc, and the tools of BusyBox or of GNU.
std::shared_ptr<sandbox_provider> adapted(io::loop& loop,
                                          plain_sandbox_maker make);

} // namespace troupe::core
