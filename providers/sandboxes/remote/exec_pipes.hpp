#pragma once

// How `troupe exec` reaches a live run. A client makes the named pipes
// `exec-N.in` and `exec-N.out` in the run's folder. It then rings the run's
// doorbell, an abstract socket, with the wire's revision, N and the branch's
// name. The two pipes then carry the frames of a guest's stream.
//
// The doorbell has no file for a `kill -9` to leave. Anyone may ring it, and
// Landlock cannot hide a socket from a sandbox, so only the pipes grant access.

#include <filesystem>

#include "messages/interfaces/sandbox_port.hpp"
#include "providers/io/event_loop.hpp"

namespace troupe::core {

/// Serves clients for as long as the result is held. It does not block.
std::shared_ptr<void> serve_exec(io::event_loop& loop,
                                 const std::filesystem::path& run,
                                 port_finder find);

/// Connects to a run, and blocks until it has answered. The port is null if the
/// run takes no commands.
result<std::shared_ptr<sandbox_port>>
connect_to_run(const std::filesystem::path& run, const std::string& item);

} // namespace troupe::core
