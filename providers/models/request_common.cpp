#include "providers/models/request_common.hpp"

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/encoding_cache.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core {
namespace {

json_writer& extend_with(json_writer& out, const shared_value& text,
                         encoding_cache* cache) {
  if (!text)
    return out;
  return cache != nullptr &&
                 text_of(text).size() >= encoding_cache::shortest_shared
             ? out.extend(cache->escaped(text))
             : out.extend(text_of(text));
}

bool has_type(const value& schema, std::string_view name) {
  const auto is_it = [&](const value& type) {
    return type.is_string() && type.get_ref<const std::string&>() == name;
  };
  const auto& type = field(schema, "type");
  return type.is_array() ? std::any_of(type.begin(), type.end(), is_it)
                         : is_it(type);
}

/// Strict mode takes only a part of JSON Schema, in which every value has a
/// type, and every object is closed and requires all of its properties.
bool allows_strict(const value& schema) {
  if (!schema.is_object())
    return false;
  for (const auto* name :
       {"allOf", "oneOf", "not", "if", "dependentRequired", "dependentSchemas",
        "dependencies", "patternProperties", "propertyNames", "minProperties",
        "maxProperties", "contains", "uniqueItems", "prefixItems"})
    if (schema.contains(name))
      return false;
  if (!schema.contains("type") && !schema.contains("anyOf") &&
      !schema.contains("$ref"))
    return false;
  if (has_type(schema, "array") && !allows_strict(field(schema, "items")))
    return false;
  if (has_type(schema, "object")) {
    const auto& properties = field(schema, "properties");
    const auto& required = field(schema, "required");
    if (field(schema, "additionalProperties") != false ||
        !properties.is_object() || required.size() != properties.size() ||
        !std::all_of(required.begin(), required.end(), [&](const value& name) {
          return properties.contains(to_text(name));
        }))
      return false;
  }
  for (const auto* name : {"properties", "anyOf", "$defs", "definitions"})
    for (const auto& inner : field(schema, name))
      if (!allows_strict(inner))
        return false;
  return true;
}

} // namespace

value common_settings(const request_terms& terms) {
  value settings;
  settings["model"] = terms.choice.name;
  settings["stream"] = true;
  if (terms.choice.temperature && !terms.server.has(quirk::no_temperature))
    settings["temperature"] = *terms.choice.temperature;
  return settings;
}

void add_extra_body(value& settings, const model_choice& choice) {
  if (!choice.extra_body || !choice.extra_body->is_object())
    return;
  settings.merge_patch(*choice.extra_body);
  for (const auto* name : conversation_fields)
    settings.erase(name);
}

tool_choice choice_to_send(const request_terms& terms) {
  const auto& asked = terms.asked;
  return asked.tools->empty() || (asked.choice == tool_choice::required &&
                                  terms.server.has(quirk::no_forced_call))
             ? tool_choice::automatic
             : asked.choice;
}

void write_members(json_writer& out, const value& object) {
  if (object.is_object())
    for (const auto& [name, content] : object.get_ref<const value::object_t&>())
      out.next("").quoted(name).raw(":").raw(to_json(content));
}

std::string parameters_of(const tool_spec& offered) {
  return offered.parameters.is_object()
             ? to_json(offered.parameters)
             : R"({"type":"object","properties":{}})";
}

bool has_images(const chat_content& content) {
  return std::ranges::any_of(content.parts(), is_image);
}

bool is_blank(part_list parts) {
  return std::ranges::all_of(
      parts, [](const chat_part& part) { return trim(text_in(part)).empty(); });
}

json_writer& write_text(json_writer& out, part_list parts,
                        encoding_cache* cache) {
  if (parts.size() == 1 &&
      (cache == nullptr ||
       text_in(parts.front()).size() < encoding_cache::shortest_shared))
    return out.quoted(text_in(parts.front()));
  out.quoted("");
  for (const auto& part : parts)
    if (!is_image(part))
      extend_with(out, part.text, cache);
  return out;
}

json_writer& write_base64(json_writer& out, std::string_view start,
                          const chat_part& image, encoding_cache& cache) {
  return extend_with(out.quoted(start), image.text, &cache);
}

json_writer& write_data_url(json_writer& out, const chat_part& image,
                            encoding_cache& cache) {
  return write_base64(
      out, "data:" + std::string{media_type(image.image)} + ";base64,", image,
      cache);
}

std::string_view fit_arguments(const tool_call& call) {
  const auto written = trim(call.arguments);
  return is_json_object(written) ? written : "{}";
}

bool takes_schema(const wire_format& format, const request_terms& terms) {
  const auto& asked = terms.asked;
  if (!asked.output_schema || terms.server.has(quirk::no_schema))
    return false;
  if (terms.server.has(quirk::schema_stops_calls) && !asked.tools->empty() &&
      asked.choice != tool_choice::none)
    return false;
  // Many servers that imitate chat completions take a schema with any root.
  return &format == &chat_format ||
         text_field(*asked.output_schema, "type") == "object";
}

bool sends_schema(const wire_format& format, const request_terms& terms) {
  // A reply that must be a call has no use for the schema, and a server that
  // enforces both with one grammar would have to choose.
  return takes_schema(format, terms) &&
         (&format != &chat_format ||
          choice_to_send(terms) != tool_choice::required);
}

bool sends_strict_schema(const wire_format& format,
                         const request_terms& terms) {
  const auto& schema = terms.asked.output_schema;
  return &format != &messages_format && sends_schema(format, terms) &&
         !terms.server.has(quirk::no_strict_schema) &&
         text_field(*schema, "type") == "object" &&
         !schema->contains("anyOf") && allows_strict(*schema);
}

std::vector<chat_part> system_text(const owned_request& asked,
                                   bool schema_is_taken) {
  std::vector<chat_part> all;
  const auto add = [&](part_list paragraph) {
    if (!all.empty())
      all.push_back({share("\n\n")});
    all.insert(all.end(), paragraph.begin(), paragraph.end());
  };
  for (const auto& added : asked.passages)
    for (const auto& message : *added)
      if (message.from == speaker::system && !is_blank(message.content.parts()))
        add(message.content.parts());
  if (asked.output_schema && !schema_is_taken)
    add(std::array{chat_part{
        share("Your final answer must be nothing but JSON that fits this JSON "
              "Schema:\n" +
              to_json(*asked.output_schema))}});
  return all;
}

} // namespace troupe::core
