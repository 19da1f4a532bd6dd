#include "messages/schema/tool_arguments.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "messages/schema/schema_document.hpp"
#include "messages/values/mapping.hpp"

namespace troupe::core {
namespace {

/// The parts of a schema that may apply to one value.
using applying_parts = std::vector<const value*>;

constexpr std::size_t most_applying_parts = 64;

/// Text may hold JSON that holds more such text, so the depth needs a limit.
constexpr int deepest_coercion = 32;

bool is_of_type(const value& given, const value& type) {
  const auto name = to_text(type);
  return name == "integer" ? given.is_number_integer()
                           : name == given.type_name();
}

bool is_alike(const value& given, const value& choice) {
  if (given.is_structured())
    return given.type() == choice.type();
  // 2.0 equals 2, but a command is given its spelling.
  return given == choice && given.is_number_float() == choice.is_number_float();
}

/// Whether the part's own keywords ask for a value like this one.
bool asks_for(const value& part, const value& given) {
  for (const auto& type : field(part, "type"))
    if (is_of_type(given, type))
      return true;
  for (const auto& choice : field(part, "enum"))
    if (is_alike(given, choice))
      return true;
  return (part.contains("const") && is_alike(given, field(part, "const"))) ||
         (given.is_null() && field(part, "nullable") == true);
}

bool names_no_type(const value& part) {
  return std::ranges::none_of(
      std::array{"type", "enum", "const", "$ref", "allOf", "anyOf", "oneOf"},
      [&](const char* keyword) { return part.contains(keyword); });
}

class argument_coercer {
public:
  explicit argument_coercer(const value& root) : root_(root) {}

  /// Returns false for a null that only repeats a default which the schema
  /// does not allow. Such a null stands for no value.
  bool coerce(value& given, applying_parts parts, int depth = 0) const {
    const bool is_open = expand(parts);
    if (parts.empty() || depth > deepest_coercion)
      return true;
    const auto is_wanted = [&](const value& form) {
      return std::ranges::any_of(
          parts, [&](const value* part) { return asks_for(*part, form); });
    };
    if (!is_open && !given.is_structured() && !is_wanted(given)) {
      if (given.is_null())
        return std::ranges::none_of(parts, [](const value* part) {
          return part->contains("default") && field(*part, "default").is_null();
        });
      for (auto& form : other_forms(given))
        if (!form.is_null() && is_wanted(form)) {
          given = std::move(form);
          break;
        }
    }
    if (given.is_array())
      for (std::size_t at = 0; at < given.size(); ++at)
        coerce(given[at], parts_for_item(parts, at), depth + 1);
    if (given.is_object()) {
      members kept;
      for (auto& [name, inner] : given.get_ref<value::object_t&>())
        if (coerce(inner, parts_for_member(parts, name), depth + 1))
          kept.emplace_back(name, std::move(inner));
      given = mapping_of(kept);
    }
    return true;
  }

private:
  static std::array<value, 3> other_forms(const value& given) {
    const value read = given.is_string()
                           ? parse_json(to_text(given)).value_or(value{})
                           : given;
    const double number = read.is_number_float() ? read.get<double>() : 0.5;
    const bool is_whole =
        std::trunc(number) == number && std::abs(number) < 1e15;
    return {is_whole ? value(static_cast<std::int64_t>(number)) : value(), read,
            value(to_text(given))};
  }

  /// Adds the parts that `$ref` and the combinations lead to. Returns whether
  /// one of the choices takes any type.
  bool expand(applying_parts& parts) const {
    bool is_open = false;
    const auto add = [&](const value* part) {
      if (part != nullptr && parts.size() < most_applying_parts &&
          std::ranges::count(parts, part) == 0)
        parts.push_back(part);
    };
    // NOLINTNEXTLINE(modernize-loop-convert): the list grows.
    for (std::size_t at = 0; at < parts.size(); ++at) {
      const auto& part = *parts[at];
      if (const auto named = text_field(part, "$ref"); named.starts_with('#'))
        add(at_pointer(root_, named.substr(1)));
      for (const std::string_view keyword : {"allOf", "anyOf", "oneOf"})
        for (const auto& each : field(part, keyword)) {
          add(&each);
          is_open = is_open || (keyword != "allOf" && names_no_type(each) &&
                                !part.contains("type"));
        }
    }
    return is_open;
  }

  static applying_parts parts_for_item(const applying_parts& parts,
                                       std::size_t at) {
    applying_parts inner;
    for (const auto* part : parts) {
      const auto& items = field(*part, "items");
      const auto& first =
          items.is_array() ? items : field(*part, "prefixItems");
      if (first.is_array() && at < first.size())
        inner.push_back(&first[at]);
      else if (items.is_object())
        inner.push_back(&items);
    }
    return inner;
  }

  static applying_parts parts_for_member(const applying_parts& parts,
                                         std::string_view name) {
    applying_parts inner;
    for (const auto* part : parts) {
      const auto& named = field(field(*part, "properties"), name);
      const auto& others = field(*part, "additionalProperties");
      if (!named.is_null())
        inner.push_back(&named);
      else if (others.is_object() && !part->contains("patternProperties"))
        inner.push_back(&others);
    }
    return inner;
  }

  const value& root_;
};

} // namespace

value coerced_to_schema(value arguments, const value& schema) {
  if (arguments.is_object())
    argument_coercer{schema}.coerce(arguments, {&schema});
  return arguments;
}

std::shared_ptr<const json_schema> compile_parameters(const value& parameters) {
  if (auto whole = json_schema::compile(parameters))
    return std::move(*whole);
  value kept{{"type", "object"}};
  const auto keep_if_sound = [&](const value& part) {
    if (json_schema::compile(part))
      kept.update(part, true);
  };
  keep_if_sound({{"required", field(parameters, "required")}});
  for (const auto& each : field(parameters, "properties").items())
    keep_if_sound({{"properties", {{each.key(), each.value()}}}});
  return json_schema::compile(kept).value_or(
      json_schema::compile(value::object()).value());
}

result<void> check_arguments(std::string_view tool, const json_schema& schema,
                             const value& arguments) {
  const auto problems = arguments.is_null() ? schema.problems(value::object())
                                            : schema.problems(arguments);
  if (problems.empty())
    return {};
  return fail(
      fmt::format("{} was not run, because its arguments do not fit: {}", tool,
                  fmt::join(problems, "; ")));
}

} // namespace troupe::core
