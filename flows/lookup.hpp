#pragma once

#include "messages/values/context.hpp"

namespace troupe::core {

/// What `{{name}}` stands for, or null: a variable, `previous_output` or a
/// built-in, with a field after each dot.
shared_value look_up(std::string_view name, const step_context& context);

/// Where a file keeps the topic that it has when no variable is named so. No
/// template can spell it, and an included file does not inherit it as a
/// variable.
inline constexpr const char* implied_topic = " topic";

/// The variable that a dotted name starts from.
std::string_view root_of(std::string_view name);

/// `today`, `now`, `uuid` and the rest, from `source` or else from the clock.
bindings builtin_values(builtin_source* source = nullptr);

} // namespace troupe::core
