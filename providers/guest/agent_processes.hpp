#pragma once

#include <unordered_map>

#include "messages/values/sandbox_calls.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// The agents whose loops run here, each in a process named `troupe-agent`.
class agent_processes {
public:
  /// Passes an input to its agent's process and waits for the action, which
  /// takes no time to work out.
  sandbox_reply take(advance_agent_loop call);

private:
  /// Each process ends when its socket closes.
  std::unordered_map<std::uint64_t, descriptor> sockets_;
};

} // namespace troupe::core::guest
