#include "providers/models/request_common.hpp"

#include "messages/text/text.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core {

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

json_writer open_body(const value& settings, const owned_request& asked) {
  std::size_t size = 512;
  for (const auto& offered : asked.tools)
    size += 128 + offered.description.size() + offered.parameters.size();
  for (const auto& message : asked.messages) {
    size += 128 + text_size(message.content);
    for (const auto& call : message.calls)
      size += 128 + call.arguments.size();
  }
  json_writer out{size + size / 8}; // Leaves room for escapes.
  const auto closed = to_json(settings);
  out.raw(std::string_view{closed}.substr(0, closed.size() - 1));
  return out;
}

void write_members(json_writer& out, const value& object) {
  if (object.is_object())
    for (const auto& [name, content] : object.get_ref<const value::object_t&>())
      out.next("").quoted(name).raw(":").raw(to_json(content));
}

json_writer& write_content(json_writer& out, const chat_content& content,
                           std::string_view part_type) {
  const auto parts = content.parts();
  if (parts.size() == 1)
    return out.quoted(text_in(parts.front()));
  out.raw("[");
  for (const auto& part : parts) {
    out.next(R"({"type":)").quoted(part_type);
    out.next(R"("text":)").quoted(text_in(part)).raw("}");
  }
  return out.raw("]");
}

std::string_view fit_arguments(const tool_call& call) {
  const auto written = trim(call.arguments);
  return is_json_object(written) ? written : "{}";
}

bool takes_object_schema(const request_terms& terms) {
  const auto& schema = terms.asked.output_schema;
  return schema && !terms.server.has(quirk::no_schema) &&
         text_field(*schema, "type") == "object";
}

std::string system_text(const owned_request& asked, bool schema_is_sent) {
  std::string all;
  const auto add = [&](std::string_view paragraph) {
    all.append(all.empty() ? "" : "\n\n").append(paragraph);
  };
  for (const auto& message : asked.messages)
    if (message.from == speaker::system)
      for (const auto& part : message.content.parts())
        if (!trim(text_in(part)).empty())
          add(text_in(part));
  if (asked.output_schema && !schema_is_sent)
    add("Your final answer must be nothing but JSON that fits this JSON "
        "Schema:\n" +
        to_json(*asked.output_schema));
  return all;
}

} // namespace troupe::core
