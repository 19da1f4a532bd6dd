#pragma once

#include <future>

#include "messages/protocols/all.hpp"

namespace troupe {

/// Sends one call to a sandbox actor, for a thread that is no actor.
std::future<core::sandbox_reply>
call_from_thread(caf::actor_system& system, const core::sandbox_handle& to,
                 core::sandbox_call call);

} // namespace troupe
