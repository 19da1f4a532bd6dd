#pragma once

// What a command did, put into words for a model or a person.

#include "messages/interfaces/tool.hpp"

namespace troupe::core {

/// The most of a command's output, a file or a listing that a model is shown.
inline constexpr std::size_t shown_bytes = 32 * 1024;

inline bool succeeded(const command_outcome& outcome) {
  return outcome.how == ending::exited && outcome.code == 0;
}

/// Such as `exit 3` or `timed out after 120 s`.
std::string describe_ending(const command_outcome& outcome);

/// One stream after the other, as valid UTF-8. Past `limit` bytes it is the
/// start, the count left out, and the end. Each stream must have been captured
/// with room for `limit` bytes or more.
std::string readable_output(const captured& first, const captured& second,
                            std::size_t limit);

/// What a model is shown of a command that kept `shown_bytes` of each stream.
tool_result as_tool_result(const command_outcome& outcome);

} // namespace troupe::core
