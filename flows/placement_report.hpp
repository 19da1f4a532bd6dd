#pragma once

#include "flows/flow.hpp"
#include "messages/interfaces/catalogue.hpp"

namespace troupe::core {

struct placement;

/// How a step's branches get their workspaces.
struct fork_way {
  std::string name;        ///< For `--json`.
  std::string description; ///< Ends the sentence "It starts as ...".
};

using fork_finder = std::function<fork_way(const placement&)>;

/// What can be said without trying a fork.
fork_way expected_fork_way(const placement& forked);

/// The answer of `troupe where`: where a valid flow's agents and tools run, and
/// what the flow does on the host.
struct placement_report {
  std::string prose;
  value facts; ///< The same facts, for programs.
};

placement_report
where_does_it_run(const flow& flow, const catalogue& catalogue,
                  const fork_finder& find_way = expected_fork_way);

} // namespace troupe::core
