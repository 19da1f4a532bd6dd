#pragma once

// What a command did, put into words for a model or a person.

#include "messages/values/sandbox_calls.hpp"

namespace troupe {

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

} // namespace troupe
