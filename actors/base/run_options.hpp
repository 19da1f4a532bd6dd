#pragma once

#include <filesystem>

#include "messages/interfaces/approver.hpp"
#include "messages/interfaces/catalogue.hpp"
#include "messages/interfaces/event_sink.hpp"
#include "messages/values/replay_state.hpp"

namespace troupe::core {

struct run_options {
  std::string id;
  shared_value input; ///< Beats the flow's own, even if it is empty.
  bindings variables;
  /// What host paths are relative to. Must be absolute, as must the next.
  std::filesystem::path launch_directory;
  /// Workspaces and leases are made under here, when a tool is first called.
  /// Without it there are no leases, and workspaces are temporary folders.
  std::filesystem::path state_directory;
  std::shared_ptr<event_sink> events;
  /// Without one, there is nobody to ask.
  std::shared_ptr<approver> approvals;
  std::optional<std::uint64_t> max_tokens_total;
  std::optional<std::chrono::milliseconds> timeout;
  /// What readers of `events` need: a journal's intents, a recording's prompts.
  bool journaled = false;
  bool recorded = false;
  /// This same run, as far as it got before.
  std::shared_ptr<const replay_state> resumed;
  /// Another run, whose models' replies stand in for any model.
  std::shared_ptr<const replay_state> replayed;
  std::vector<std::string> warnings; ///< To give as soon as it has started.
  bool keeps_workspaces = true;
  /// What the flow was checked against, if not the runtime's own names.
  std::shared_ptr<const core::catalogue> catalogue;
  core::history history; ///< What the agents remember at the start.
};

} // namespace troupe::core
