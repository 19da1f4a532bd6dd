#pragma once

// Checks the arguments that a model or a step gives to a tool.

#include "messages/schema/json_schema.hpp"

namespace troupe::core {

/// Converts each argument, at any depth, that the schema wants in another type:
/// text to a number, boolean, list or mapping, and a number or boolean to text.
/// Models quote numbers, and a template always gives text.
value coerced_to_schema(value arguments, const value& schema);

/// Compiles a tool's parameters. Of a schema that cannot be checked whole, it
/// keeps each parameter that can be, so that the tool can still be called.
std::shared_ptr<const json_schema> compile_parameters(const value& parameters);

/// Fails, in words for a model, unless the arguments fit.
result<void> check_arguments(std::string_view tool, const json_schema& schema,
                             const value& arguments);

} // namespace troupe::core
