#pragma once

#include <unordered_map>

#include "messages/values/sandbox_calls.hpp"
#include "providers/io/descriptor.hpp"

namespace troupe::core::guest {

/// The agents whose loops run here, each in a process named `troupe-agent`.
class agent_processes {
public:
  /// A move takes no time to work out, so this waits for it.
  sandbox_reply take(advance_agent_loop call);

private:
  /// Each process ends when its socket does.
  std::unordered_map<std::uint64_t, descriptor> sockets_;
};

} // namespace troupe::core::guest
