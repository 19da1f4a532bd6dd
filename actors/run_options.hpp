#pragma once

#include <filesystem>

#include "messages/values/approval.hpp"
#include "messages/values/context.hpp"

namespace troupe {

struct run_options {
  shared_value input; ///< Beats the flow's own, even if it is empty.
  bindings variables;
  /// What host paths are relative to. Must be absolute, as must the next.
  std::filesystem::path launch_directory;
  /// Workspaces are made under here, and only when a tool is first called.
  std::filesystem::path state_directory;
  std::shared_ptr<event_sink> events;
  /// Without one, there is nobody to ask.
  std::shared_ptr<approver> approvals;
};

} // namespace troupe
