#include "providers/mcp/schema.hpp"

#include <algorithm>

namespace troupe::core::mcp {
namespace {

/// Returns the definition that `schema` refers to, or else `schema` itself.
const value& resolved(const value& schema, const value& root) {
  const auto reference = text_field(schema, "$ref");
  const auto slash = reference.rfind('/');
  if (!reference.starts_with("#/") || slash < 2)
    return schema; // NOLINT: like `field`, it is never given a temporary.
  return field(field(root, reference.substr(2, slash - 2)),
               reference.substr(slash + 1));
}

void adopt_properties(value& whole, const value& part) {
  if (const auto& more = field(part, "properties"); more.is_object())
    for (const auto& [name, property] : more.get_ref<const value::object_t&>())
      whole["properties"].emplace(name, value(property));
}

void adopt_required(value& whole, const value& part) {
  const auto& more = field(part, "required");
  if (!more.is_array())
    return;
  for (const auto& name : more)
    if (auto& all = whole["required"];
        std::find(all.begin(), all.end(), name) == all.end())
      all.push_back(name);
}

void give_arrays_items(value& schema) {
  if (!schema.is_object())
    return;
  if (text_field(schema, "type") == "array")
    schema.emplace("items", value::object());
  for (auto& [keyword, inner] : schema.get_ref<value::object_t&>())
    if (keyword == "items" || keyword == "additionalProperties")
      give_arrays_items(inner);
    else if (keyword == "properties" || keyword == "$defs" ||
             keyword == "definitions" || keyword == "anyOf" ||
             keyword == "oneOf" || keyword == "allOf")
      for (auto& each : inner)
        give_arrays_items(each);
}

} // namespace

value fit_for_models(const value& schema) {
  value fit = schema.is_object() ? schema : value::object();
  for (const char* refused :
       {"$schema", "$ref", "allOf", "anyOf", "oneOf", "not", "enum"})
    fit.erase(refused);
  fit["type"] = "object";
  if (!field(fit, "properties").is_object())
    fit["properties"] = value::object();
  if (!field(fit, "required").is_array())
    fit.erase("required");
  if (const auto& target = resolved(schema, schema); &target != &schema) {
    adopt_properties(fit, target);
    adopt_required(fit, target);
  }
  for (const std::string_view choice : {"allOf", "anyOf", "oneOf"})
    if (const auto& parts = field(schema, choice); parts.is_array())
      for (const auto& part : parts) {
        adopt_properties(fit, resolved(part, schema));
        if (choice == "allOf")
          adopt_required(fit, resolved(part, schema));
      }
  give_arrays_items(fit);
  return fit;
}

} // namespace troupe::core::mcp
