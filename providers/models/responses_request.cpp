#include "providers/models/request_parts.hpp"

namespace troupe::core {
namespace {

/// A setting written for chat completions, which the server may have sent us
/// here from, is moved to where this API keeps it.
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

void write_text(json_writer& out, std::string_view role,
                std::string_view text) {
  out.next(R"({"type":"message","role":)").quoted(role);
  out.next(R"("content":)").quoted(text).raw("}");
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

/// Carried state is the turn's items, with a marker in the place of each call.
void write_output_items(json_writer& out, const chat_message& message) {
  auto call = message.calls.begin();
  if (const auto& items = state_in(message, responses_format.name);
      items.is_array()) {
    for (const auto& item : items)
      if (text_field(item, "type") != "function_call")
        out.next(to_json(item));
      else if (call != message.calls.end())
        write_call(out, *call++, text_field(item, "id"));
  } else if (!text_in(message).empty()) {
    write_text(out, "assistant", text_in(message));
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
    write_text(out, "system", system);
  for (const auto& message : asked.messages) {
    if (message.from == speaker::assistant) {
      write_output_items(out, message);
    } else if (message.from == speaker::tool) {
      out.next(R"({"type":"function_call_output","call_id":)");
      out.quoted(message.answers);
      out.next(R"("output":)").quoted(text_in(message)).raw("}");
    } else if (message.from == speaker::user) {
      write_text(out, "user", text_in(message));
    }
  }
  return out.raw("]}").take();
}

} // namespace troupe::core
