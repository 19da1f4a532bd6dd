#include "flows/bound_tools.hpp"

#include <algorithm>

#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Returns the value of each hole. An argument that is absent or null has its
/// default, or is empty.
bindings holes_from(const value& arguments, const value& schema) {
  bindings all;
  for (const auto& each : field(schema, "properties").items()) {
    const auto& given = field(arguments, each.key());
    const auto& taken =
        given.is_null() ? field(each.value(), "default") : given;
    all[each.key()] = share(taken.is_null() ? value("") : taken);
  }
  return all;
}

class command_tool final : public tool {
public:
  command_tool(tool_spec spec, command_template written)
      : spec_(std::move(spec)), written_(std::move(written)),
        schema_(compile_parameters(spec_.parameters)) {}

  const tool_spec& spec() const override { return spec_; }

  result<sandbox_call> plan(const value& arguments,
                            const tool_session& session) const override {
    const auto given = coerced_to_schema(arguments, spec_.parameters);
    if (const auto fit = check_arguments(spec_.name, *schema_, given); !fit)
      return fail(fit.error());
    const step_context context{
        .variables = variables{}.with(holes_from(given, spec_.parameters))};
    const warner ignore = [](const std::string&) {};
    auto command = written_.command.render(context, ignore);
    if (!command)
      return fail(command.error());
    command->input = written_.input.render(context, ignore);
    command->time_limit_ms = static_cast<std::uint64_t>(
        written_.timeout.value_or(session.command_timeout).count());
    command->keep_out = command->keep_err = shown_bytes;
    written_.secrets.add_to(*command, session);
    command->for_model = !session.verbatim;
    return std::move(*command);
  }

  tool_result present(const value&, sandbox_answer answer,
                      tool_session&) const override {
    return as_tool_result(std::get<command_outcome>(answer));
  }

private:
  tool_spec spec_;
  command_template written_;
  std::shared_ptr<const json_schema> schema_;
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
