#include "flows/bound_tools.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

bool has_type(const value& given, const value& type) {
  if (type.is_array())
    return std::any_of(type.begin(), type.end(), [&](const value& each) {
      return has_type(given, each);
    });
  return type == "string"    ? !given.is_structured()
         : type == "integer" ? given.is_number_integer()
         : type == "number"  ? given.is_number()
         : type == "boolean" ? given.is_boolean()
         : type == "array"   ? given.is_array()
         : type == "object"  ? given.is_object()
                             : type != "null" || given.is_null();
}

bool is_among(const value& list, const value& wanted) {
  return std::any_of(list.begin(), list.end(), [&](const value& each) {
    return to_text(each) == to_text(wanted);
  });
}

class command_tool final : public tool {
public:
  command_tool(tool_spec spec, command_template written)
      : spec_(std::move(spec)), written_(std::move(written)) {}

  const tool_spec& spec() const override { return spec_; }

  result<sandbox_call> plan(const value& arguments,
                            const tool_session& session) const override {
    const auto holes = checked_arguments(spec_, arguments);
    if (!holes)
      return fail(holes.error());
    const step_context context{.variables = variables{}.with(*holes)};
    const warner ignore = [](const std::string&) {};
    auto command = written_.command.render(context, ignore);
    if (!command)
      return fail(command.error());
    command->input = written_.input.render(context, ignore);
    command->time_limit_ms = static_cast<std::uint64_t>(
        written_.timeout.value_or(session.command_timeout).count());
    command->keep_out = command->keep_err = shown_bytes;
    return std::move(*command);
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return as_tool_result(std::get<command_outcome>(answer));
  }

private:
  tool_spec spec_;
  command_template written_;
};

} // namespace

const bound_tool* find_binding(const bound_tools& all, std::string_view name) {
  for (auto each = all.rbegin(); each != all.rend(); ++each)
    if ((*each)->name == name)
      return each->get();
  return nullptr;
}

std::shared_ptr<const tool> bound_command(tool_spec spec,
                                          command_template written) {
  return std::make_shared<command_tool>(std::move(spec), std::move(written));
}

value coerced_to_schema(value arguments, const value& schema) {
  for (const auto& given : arguments.items()) {
    const auto& type =
        field(field(field(schema, "properties"), given.key()), "type");
    if (has_type(given.value(), type))
      continue;
    auto read = given.value().is_string()
                    ? parse_json(to_text(given.value())).value_or(given.value())
                    : given.value();
    if (const double number = read.is_number_float() ? read.get<double>() : 0.5;
        std::trunc(number) == number && std::abs(number) < 1e15)
      read = static_cast<std::int64_t>(number);
    if (has_type(read, type))
      given.value() = std::move(read);
  }
  return arguments;
}

result<bindings> checked_arguments(const tool_spec& spec,
                                   const value& written) {
  const auto arguments = coerced_to_schema(written, spec.parameters);
  bindings all;
  for (const auto& each : field(spec.parameters, "properties").items()) {
    const auto& name = each.key();
    const auto& schema = each.value();
    const auto needs = [&](const std::string& what) {
      return fail(fmt::format("{} needs '{}' {}", spec.name, name, what));
    };
    const auto& given = field(arguments, name);
    const auto& allowed = field(schema, "enum");
    if (given.is_null()) {
      if (is_among(field(spec.parameters, "required"), name))
        return needs("among its arguments");
      const auto& fallback = field(schema, "default");
      all[name] = share(fallback.is_null() ? value("") : fallback);
    } else if (const auto& type = field(schema, "type");
               !has_type(given, type)) {
      return needs("to be of type " + to_text(type));
    } else if (allowed.is_array() && !is_among(allowed, given)) {
      return needs("to be one of " + to_json(allowed));
    } else {
      all[name] = share(given);
    }
  }
  return all;
}

std::string fit_tool_name(std::string_view name) {
  std::string fit{name.substr(0, 64)};
  std::replace_if(
      fit.begin(), fit.end(),
      [](unsigned char next) {
        return next >= 0x80 || (std::isalnum(next) == 0 && next != '-');
      },
      '_');
  return fit;
}

} // namespace troupe::core
