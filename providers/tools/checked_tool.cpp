#include "providers/tools/checked_tool.hpp"

#include <cmath>

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {

checked_tool::checked_tool(tool_spec spec, std::vector<parameter> parameters)
    : spec_(std::move(spec)), parameters_(std::move(parameters)) {
  constexpr std::array<const char*, 6> type_names{
      "string", "integer", "number", "boolean", "number", "object"};
  auto& schema = spec_.parameters;
  schema["type"] = "object";
  schema["required"] = value::array();
  for (const auto& each : parameters_) {
    schema["properties"][std::string{each.name}] = {
        {"type", type_names.at(static_cast<std::size_t>(each.is))},
        {"description", each.description}};
    if (each.is == parameter::type::texts)
      schema["properties"][std::string{each.name}]["additionalProperties"] = {
          {"type", "string"}};
    if (each.required)
      schema["required"].push_back(each.name);
  }
}

result<sandbox_call> checked_tool::plan(const value& arguments,
                                        const tool_session& session) const {
  for (const auto& each : parameters_) {
    const auto& given = field(arguments, each.name);
    const auto needs = [&](std::string_view what) {
      return fail(fmt::format("{} needs '{}' {}", spec_.name, each.name, what));
    };
    if (given.is_null()) {
      if (each.required)
        return needs("among its arguments");
    } else if (each.is == parameter::type::text) {
      if (given.is_structured())
        return needs("to be a string");
      if (text_field(arguments, each.name).size() > session.payload_limit)
        return needs("to be under " + in_mebibytes(session.payload_limit));
    } else if (each.is == parameter::type::texts) {
      if (!given.is_object() ||
          std::ranges::any_of(
              given.get_ref<const value::object_t&>(), [](const auto& entry) {
                return entry.first.empty() ||
                       entry.first.find('=') != std::string::npos ||
                       entry.second.is_structured() || entry.second.is_null();
              }))
        return needs("to be an object of names and strings");
    } else if (each.is == parameter::type::flag) {
      if (const auto word = lowercase(trim(text(arguments, each.name)));
          word != "true" && word != "false")
        return needs("to be true or false");
    } else if (const auto amount = number(arguments, each.name).value_or(-1);
               each.is == parameter::type::seconds) {
      if (amount <= 0)
        return needs("to be a number of seconds above 0");
    } else if (each.is == parameter::type::pause) {
      if (amount < 0)
        return needs("to be a number of seconds, 0 or more");
    } else if (amount < 0 || amount > 1e15 || std::trunc(amount) != amount) {
      return needs("to be a whole number, 0 or more");
    }
  }
  return plan_checked(arguments, session);
}

std::string checked_tool::text(const value& arguments, std::string_view name) {
  const auto& given = field(arguments, name);
  return given.is_null() ? "" : to_text(given);
}

std::optional<double> checked_tool::number(const value& arguments,
                                           std::string_view name) {
  return to_number(trim(text(arguments, name)));
}

bool checked_tool::flag(const value& arguments, std::string_view name) {
  return lowercase(trim(text(arguments, name))) == "true";
}

} // namespace troupe::core
