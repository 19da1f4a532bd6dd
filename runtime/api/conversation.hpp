#pragma once

#include <mutex>

#include "actors/base/run_plan.hpp"
#include "runtime/api/private_access.hpp"

namespace troupe {

struct conversation::parts {
  std::mutex mutex;
  /// By the agent's name. Prompts and replies take turns.
  std::map<std::string, std::vector<core::shared_value>> said;
};

/// Has the run's agents start from the conversation, and add to it.
std::function<void(const core::history&)>
go_on_with(const conversation& earlier, core::run_plan& plan);

} // namespace troupe
