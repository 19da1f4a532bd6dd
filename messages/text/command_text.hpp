#pragma once

// Describes a command's outcome to a model or a person.

#include "messages/interfaces/tool.hpp"

namespace troupe::core {

/// The most bytes of a command's output, a file or a listing that a model is
/// shown.
inline constexpr std::size_t shown_bytes = 32 * 1024;

inline bool succeeded(const command_outcome& outcome) {
  return outcome.how == ending::exited && outcome.code == 0;
}

/// The status that a shell would report. After a timeout it is that of a kill.
int exit_status_of(const command_outcome& outcome);

/// Says how a command ended, such as `exit 3` or `timed out after 120 s`.
std::string describe_ending(const command_outcome& outcome);

/// Joins two streams as valid UTF-8. Output of over `limit` bytes becomes its
/// start, a count of the bytes left out, and its end. Each stream must have
/// been captured with room for at least `limit` bytes. `kept_at` names a file
/// that has what was left out.
std::string readable_output(const captured& first, const captured& second,
                            std::size_t limit, std::string_view kept_at = {});

/// Returns what a model is shown of a command. The command must have kept
/// `shown_bytes` of each stream.
tool_result as_tool_result(const command_outcome& outcome);

} // namespace troupe::core
