#pragma once

#include <filesystem>

#include "messages/interfaces/approver.hpp"
#include "messages/interfaces/catalogue.hpp"
#include "messages/interfaces/event_sink.hpp"
#include "messages/values/replay_state.hpp"

namespace troupe::core {

class earlier_replies;
class line_codec;

/// What the caller of one run chooses.
struct run_options {
  std::string id;
  shared_value input; ///< Overrides the flow's input, even if empty.
  bindings variables;
  /// The folder that host paths are relative to. This path and
  /// `state_directory` must be absolute.
  std::filesystem::path launch_directory;
  /// Workspaces and leases are made under this folder when a tool is first
  /// called. If the path is empty, there are no leases, and workspaces are
  /// temporary folders.
  std::filesystem::path state_directory;
  std::shared_ptr<event_sink> events;
  /// Null if there is nobody to ask for approval.
  std::shared_ptr<approver> approvals;
  std::optional<std::uint64_t> max_tokens_total;
  std::optional<std::chrono::milliseconds> timeout;
  /// These flags add the events that a journal needs (intents) and that a
  /// recording needs (prompts).
  bool journaled = false;
  bool recorded = false;
  /// What this run had done before it was resumed, or null.
  std::shared_ptr<const replay_state> resumed;
  /// A recorded run whose replies stand in for every model, or null.
  std::shared_ptr<const replay_state> replayed;
  std::vector<std::string> warnings; ///< Published when the run starts.
  bool keeps_workspaces = true;
  /// The catalogue that the flow was validated against, or null for the
  /// runtime's.
  std::shared_ptr<const core::catalogue> catalogue;
  core::history history;          ///< What the agents remember at the start.
  std::optional<double> max_cost; ///< In US dollars.
  /// The replies of an earlier run, which answer equal requests, or null.
  std::shared_ptr<earlier_replies> reused;
  bool traced = false; ///< Adds the events that a trace needs.
  /// How many items each outermost loop takes, at most.
  std::optional<std::size_t> item_limit;
  /// A question with nobody to answer parks its branch, and does not fail it.
  bool approves_later = false;
  /// The answers to the questions that the run was waiting for, by their ids.
  std::map<std::string, bool> answers;
  /// Withholds secrets from results files and from models. It may be null.
  std::shared_ptr<const line_codec> codec;
  /// The files that the run reads or writes, which results may not replace.
  std::vector<std::filesystem::path> files_in_use;
  /// An earlier run's workspace. If it exists, the shared sandbox starts on a
  /// copy of it, as a resumed one would.
  std::filesystem::path copied_workspace;
};

} // namespace troupe::core
