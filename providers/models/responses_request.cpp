// Writes requests in OpenAI's Responses format.

#include "providers/models/request_common.hpp"

namespace troupe::core {
namespace {

/// Moves a setting that was written for chat completions to where this API
/// keeps it. The server may have redirected troupe here from chat completions.
void relocate(value& settings, const char* chat_name, const char* pointer) {
  auto written = field(settings, chat_name);
  if (written.is_null())
    return;
  settings.erase(chat_name);
  value moved;
  moved[value::json_pointer{pointer}] = std::move(written);
  settings.merge_patch(moved);
}

value responses_settings(const request_terms& terms) {
  const auto& asked = terms.asked;
  auto settings = common_settings(terms);
  settings["store"] = false;
  if (!terms.server.has(quirk::no_encrypted_reasoning))
    settings["include"] = value::array({"reasoning.encrypted_content"});
  if (terms.choice.max_tokens)
    settings["max_output_tokens"] = *terms.choice.max_tokens;
  if (!asked.tools.empty() && asked.choice != tool_choice::automatic)
    settings["tool_choice"] =
        asked.choice == tool_choice::none ? "none" : "required";
  // Strict mode refuses every schema that has an optional property.
  if (takes_object_schema(terms))
    settings["text"]["format"] = {{"type", "json_schema"},
                                  {"name", "output"},
                                  {"strict", false},
                                  {"schema", *asked.output_schema}};
  add_extra_body(settings, terms.choice);
  if (terms.choice.extra_body) {
    relocate(settings, "reasoning_effort", "/reasoning/effort");
    relocate(settings, "verbosity", "/text/verbosity");
    relocate(settings, "max_tokens", "/max_output_tokens");
    relocate(settings, "max_completion_tokens", "/max_output_tokens");
  }
  return settings;
}

void write_functions(json_writer& out, const owned_request& asked) {
  out.next(R"("tools":[)");
  for (const auto& offered : asked.tools) {
    out.next(R"({"type":"function","name":)").quoted(offered.name);
    out.next(R"("description":)").quoted(offered.description);
    out.next(R"("strict":false,"parameters":)").raw(offered.parameters);
    out.raw("}");
  }
  out.raw("]");
}

/// Writes a message item as far as the value of its `content`.
json_writer& open_message(json_writer& out, std::string_view role) {
  out.next(R"({"type":"message","role":)").quoted(role);
  return out.next(R"("content":)");
}

void write_call(json_writer& out, const tool_call& call,
                std::string_view item_id) {
  out.next(R"({"type":"function_call")");
  if (!item_id.empty())
    out.next(R"("id":)").quoted(item_id);
  out.next(R"("call_id":)").quoted(call.id);
  out.next(R"("name":)").quoted(call.name);
  out.next(R"("arguments":)").quoted(fit_arguments(call)).raw("}");
}

/// The provider state holds the turn's items, with a marker in place of each
/// call.
void write_output_items(json_writer& out, const chat_message& message) {
  auto call = message.calls.begin();
  if (const auto& items = state_in(message, responses_format.name);
      items.is_array()) {
    for (const auto& item : items)
      if (text_field(item, "type") != "function_call")
        out.next(to_json(item));
      else if (call != message.calls.end())
        write_call(out, *call++, text_field(item, "id"));
  } else if (text_size(message.content) > 0) {
    write_content(open_message(out, "assistant"), message.content,
                  "output_text");
    out.raw("}");
  }
  for (; call != message.calls.end(); ++call)
    write_call(out, *call, {});
}

} // namespace

std::string responses_request(const request_terms& terms) {
  const auto& asked = terms.asked;
  auto out = open_body(responses_settings(terms), asked);
  if (!asked.tools.empty())
    write_functions(out, asked);
  out.next(R"("input":[)");
  if (const auto system = system_text(asked, takes_object_schema(terms));
      !system.empty())
    open_message(out, "system").quoted(system).raw("}");
  for (const auto& message : asked.messages) {
    if (message.from == speaker::assistant) {
      write_output_items(out, message);
    } else if (message.from == speaker::tool) {
      out.next(R"({"type":"function_call_output","call_id":)");
      out.quoted(message.answers);
      write_content(out.next(R"("output":)"), message.content, "input_text");
      out.raw("}");
    } else if (message.from == speaker::user) {
      write_content(open_message(out, "user"), message.content, "input_text");
      out.raw("}");
    }
  }
  return out.raw("]}").take();
}

} // namespace troupe::core
