#pragma once

#include "messages/interfaces/sandbox_provider.hpp"
#include "providers/io/event_loop.hpp"
#include "providers/sandboxes/fork_support.hpp"
#include "providers/workspace/workspace_lifecycle.hpp"

namespace troupe::core {

/// Wraps a provider in all that moves files in and out of its sandboxes:
/// seeding, packages and setup before the first call; `host_call`s and the
/// command policy during the run; copying back and collecting at the end. A
/// sandbox that needs none of that gets the provider's own session.
std::shared_ptr<sandbox_provider>
with_workspace_sync(io::event_loop& loop,
                    std::shared_ptr<sandbox_provider> inner, workspace_is where,
                    fork_support support = {});

} // namespace troupe::core
