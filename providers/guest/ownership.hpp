#pragma once

// Who owns the workspace of a container or a pod: the sandbox's user while it
// runs, and the host's user afterwards.

#include "providers/guest/account.hpp"
#include "providers/guest/server.hpp"

namespace troupe::core::guest {

/// Readies the workspace for commands, or says why they cannot run. Returns the
/// account to run them as, unless that is the guest's own.
result<std::optional<account>> take_workspace(const guest_options& options);

/// Gives a container's workspace back to the host's user, who could otherwise
/// neither edit nor delete its files.
void return_workspace(const guest_options& options);

} // namespace troupe::core::guest
