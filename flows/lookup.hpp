#pragma once

// Resolves the names in templates.

#include "messages/values/context.hpp"

namespace troupe::core {

/// Returns what `{{name}}` stands for, or null. The name is a variable,
/// `previous_output` or a built-in, with a field after each dot.
shared_value look_up(std::string_view name, const step_context& context);

/// Returns what a dotted name, such as `user.id`, stands for within `whole`, or
/// null. A key is found whatever its case, if no key matches exactly.
shared_value field_within(shared_value whole, std::string_view name);

/// The hidden variable that holds a file's topic when no variable is named
/// `topic`. No template can spell this name, and an included file does not
/// inherit it as a variable.
inline constexpr const char* implied_topic = " topic";

/// Returns the variable that a dotted name starts from.
std::string_view root_of(std::string_view name);

/// Returns `today`, `now`, `uuid` and the other built-in values, from `source`
/// or else from the clock.
bindings builtin_values(builtin_source* source = nullptr);

} // namespace troupe::core
