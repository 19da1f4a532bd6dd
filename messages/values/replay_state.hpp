#pragma once

#include <unordered_map>

#include "messages/values/context.hpp"
#include "messages/values/sandbox.hpp"

namespace troupe::core {

/// What a journal or a recording says about a run. A later run takes the same
/// course, because each step uses its old checkpoints in place of asking again.
struct replay_state {
  std::unordered_map<std::string, bindings>
      checkpoints; ///< The key is the step's path.
  std::map<std::string, model_usage> usage_by_agent;
  /// The key is the sandbox's name.
  std::map<std::string, earlier_sandbox> sandboxes;
  std::uint64_t replies_reused = 0;
  /// For each sandbox, where in the journal each of its `call_sent` lines
  /// begins. A line that has been undone has 0.
  std::map<std::string, std::vector<std::size_t>> calls_sent;

  /// Returns a step's checkpoint, or null if there is none.
  shared_value lookup(const std::string& path, std::string_view name) const;
};

/// The names of the checkpoints that more than one part of troupe uses.
namespace checkpoint_names {

inline constexpr std::string_view prompt = "prompt";
inline constexpr std::string_view workspace = "workspace";
inline constexpr std::string_view builtins = "builtins";
inline constexpr std::string_view result = "result";

std::string reply(std::size_t turn);
std::string refusal(std::size_t turn);
std::string call(std::size_t turn, std::size_t index);
bool is_reply(std::string_view name);

/// Returns whether a recording keeps this checkpoint. A replay does everything
/// else for real.
bool is_recorded(std::string_view name);

} // namespace checkpoint_names

/// The marker that stands in for the result of a call that was sent and never
/// answered.
const shared_value& interrupted_call();

/// These two functions convert a reply to and from its stored form.
value as_checkpoint(const model_reply& reply);
model_reply reply_in(const value& checkpoint);

/// These two do the same for a count of tokens.
value as_checkpoint(const token_usage& tokens);
token_usage tokens_stored_in(const value& checkpoint);

} // namespace troupe::core
