#pragma once

// Builds and reads large values in linear time. A mapping is a vector, so that
// its keys keep their order, and its own methods scan it for each key.

#include <span>
#include <utility>
#include <vector>

#include "messages/values/value.hpp"

namespace troupe::core {

using members = std::vector<std::pair<std::string, value>>;

/// Moves the members into a mapping. A repeated key keeps its first place and
/// its last value.
value mapping_of(std::span<members::value_type> given);

/// Returns the member of a mapping that has this name, or else the only one
/// that has it in another case, or else null. A large mapping is indexed once.
shared_value member_of(const shared_value& mapping, std::string_view name);

/// Returns the value that a JSON text holds, or a null value if it is not JSON.
/// A long text is parsed once.
shared_value json_within(const shared_value& text);

} // namespace troupe::core
