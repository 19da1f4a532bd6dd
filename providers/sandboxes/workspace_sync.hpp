#pragma once

#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/workspace/workspace_lifecycle.hpp"

namespace troupe::core {

/// Adds to any provider all that a project needs to go in and come out:
/// seeding, packages and setup before the first call; the host bridge and the
/// command policy; copying back and collecting at the end. A sandbox that needs
/// none of it is the provider's own, untouched.
std::shared_ptr<sandbox_provider>
with_workspace_sync(io::event_loop& loop,
                    std::shared_ptr<sandbox_provider> inner,
                    workspace_is where);

} // namespace troupe::core
