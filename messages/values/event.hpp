#pragma once

// The events that a run publishes, and the result that it ends with.

#include <chrono>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "messages/interfaces/model.hpp"

namespace troupe::core {

enum class status : std::uint8_t {
  succeeded,
  skipped,
  failed,
  cancelled,
  waiting
};

constexpr std::string_view to_string(status state) {
  constexpr std::array<std::string_view, 5> names{
      "succeeded", "skipped", "failed", "cancelled", "waiting"};
  return names.at(static_cast<std::size_t>(state));
}

/// How the items of a run's loops ended.
struct item_counts {
  std::uint64_t succeeded = 0;
  std::uint64_t failed = 0;
  std::uint64_t skipped = 0;
};

/// An approval that a run stopped to wait for.
struct open_question {
  std::string id;
  std::string path;
  std::string subject; ///< This text is untrusted.
};

/// What became of a traced run's spans.
struct trace_outcome {
  std::string id; ///< The trace's id, in hexadecimal.
  std::uint64_t sent = 0;
  std::uint64_t dropped = 0;
  std::string why_dropped;
};

class history;

struct run_result {
  std::string run;
  status state = status::failed;
  std::string output;
  std::string error;
  model_usage usage; ///< For a resumed run, this counts from its first start.
  std::map<std::string, model_usage> usage_by_agent;
  /// One entry for each sandbox that may still exist, with its name and how to
  /// reclaim it.
  std::vector<std::string> unreleased;
  std::vector<std::filesystem::path> kept_files;
  /// The artifacts folder, if any file was copied there.
  std::optional<std::filesystem::path> artifacts;
  /// The folders of unchanged workspaces, which only `resume` could use.
  std::vector<std::filesystem::path> unchanged;
  /// What the agents remember at the end. It is null unless the run succeeded
  /// and added to the history, and `run_finished` never carries it.
  std::shared_ptr<const core::history> history;
  item_counts items;
  std::vector<open_question> waiting; ///< Set only if the state is `waiting`.
  std::uint64_t replies_reused = 0;
  /// Set only if the run was traced. `run_finished` never carries it, because
  /// the last spans are sent after that event.
  std::optional<trace_outcome> trace;
};

namespace events {

struct run_started {
  std::string run;
  std::string name;
  bool resumed = false;
};

struct run_finished {
  run_result result;
};

struct step_started {
  std::string_view kind;
};

struct step_finished {
  status state = status::succeeded;
  shared_value output; ///< Set only if the step succeeded.
  std::string error;
  std::chrono::nanoseconds took{};
  std::string model; ///< Set only if the step asked a model.
  /// True if the step had ended before the run was resumed.
  bool restored = false;
};

/// What a step was given: a prompt, a command, or a tool's arguments.
struct briefed {
  shared_value text;
  std::string agent;
  shared_value persona; ///< Set only for an agent's step.
  /// The journal keeps these as the step's checkpoint `images`.
  std::vector<chat_part> images;
};

/// Published at the start of a fan-out, and as each of its branches ends.
struct branches_counted {
  std::size_t all = 0;
  std::size_t ended = 0;
  std::size_t failed = 0; ///< This includes failures that were skipped.
};

/// A request has left the model gate's queue.
struct model_asked {};

struct model_answered {
  std::string model;
  std::string agent;
  std::size_t turn = 0; ///< Turns count from 1 within each step.
  std::shared_ptr<const model_reply> reply;
};

/// A request did not fit the model's context, and is made again with less
/// history.
struct context_shortened {
  std::size_t tool_results = 0;
  std::size_t exchanges = 0; ///< Earlier prompts and replies that were dropped.
  std::size_t bytes = 0;
};

/// A step has recorded something that it learnt or decided. A resumed or
/// replayed run must reuse that checkpoint.
struct checkpoint_recorded {
  std::string name;
  shared_value content;
};

/// A call that can change something is about to be sent.
struct call_sent {
  /// The name of the checkpoint that will hold the call's result.
  std::string name;
  std::string sandbox; ///< Empty if the call goes to a tool server.
};

struct retrying {
  std::string why;
  std::chrono::milliseconds delay{};
};

struct tool_started {
  std::string call;
  std::string tool;
  shared_value arguments;
};

struct tool_finished {
  std::string call;
  shared_value result;
  bool failed = false;
  /// The name under which a later run looks the result up.
  std::string checkpoint;
  std::vector<chat_part> images; ///< The model sees these after the result.
};

struct sandbox_changed {
  std::string sandbox;
  std::string_view state;
  std::string detail;
  bool changes_lost = false; ///< Set only when the sandbox has closed.
};

struct network_refused {
  std::string sandbox;
  std::string host; ///< The sandbox chose this text.
  std::uint16_t port = 0;
  std::string why;
};

struct approval_asked {
  std::string id;
  std::string subject; ///< This text is untrusted.
};

struct approval_answered {
  std::string id;
  bool approved = false;
};

struct warning {
  std::string message;
};

} // namespace events

struct event {
  using body_type = std::variant<
      events::run_started, events::run_finished, events::step_started,
      events::step_finished, events::model_answered, events::retrying,
      events::tool_started, events::tool_finished, events::sandbox_changed,
      events::warning, events::context_shortened, events::checkpoint_recorded,
      events::call_sent, events::briefed, events::branches_counted,
      events::model_asked, events::approval_asked, events::approval_answered,
      events::network_refused>;

  /// The step's path, or empty for an event of the run itself.
  std::string path;
  body_type body;
  std::chrono::system_clock::time_point time = std::chrono::system_clock::now();
};

/// Returns whether users' programs receive this event. The other events are for
/// troupe's own readers, and may change.
inline bool is_public(const event& happened) {
  const auto& body = happened.body;
  return !std::holds_alternative<events::checkpoint_recorded>(body) &&
         !std::holds_alternative<events::call_sent>(body) &&
         !std::holds_alternative<events::briefed>(body) &&
         !std::holds_alternative<events::branches_counted>(body) &&
         !std::holds_alternative<events::model_asked>(body);
}

} // namespace troupe::core
