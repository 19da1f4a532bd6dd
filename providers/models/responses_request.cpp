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
  if (const auto choice = choice_to_send(terms);
      choice != tool_choice::automatic)
    settings["tool_choice"] = choice == tool_choice::none ? "none" : "required";
  if (sends_schema(responses_format, terms))
    settings["text"]["format"] = {
        {"type", "json_schema"},
        {"name", "output"},
        {"strict", sends_strict_schema(responses_format, terms)},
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

void write_functions(json_writer& out, const std::vector<tool_spec>& tools) {
  out.next(R"("tools":[)");
  for (const auto& offered : tools) {
    out.next(R"({"type":"function","name":)").quoted(offered.name);
    out.next(R"("description":)").quoted(offered.description);
    out.next(R"("strict":false,"parameters":)").raw(parameters_of(offered));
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
void write_output_items(json_writer& out, const chat_message& message,
                        const request_terms& terms) {
  auto call = message.calls.begin();
  if (const auto& items = state_in(message, responses_format.name);
      items.is_array()) {
    for (const auto& item : items)
      if (text_field(item, "type") != "function_call")
        out.next(to_json(item));
      else if (call != message.calls.end())
        write_call(out, *call++, text_field(item, "id"));
  } else if (text_size(message.content) > 0) {
    write_text(open_message(out, "assistant"), message.content.parts(),
               terms.cache);
    out.raw("}");
  }
  for (; call != message.calls.end(); ++call)
    write_call(out, *call, {});
}

void write_input(json_writer& out, const chat_message& message,
                 const request_terms& terms) {
  auto* cache = cache_for(message, terms);
  if (!has_images(message.content))
    return void(write_text(out, message.content.parts(), cache));
  out.raw("[");
  for_each_block(
      message.content,
      [&](part_list text) {
        write_text(out.next(R"({"type":"input_text","text":)"), text, cache)
            .raw("}");
      },
      [&](const chat_part& image) {
        out.next(R"({"type":"input_image","detail":"auto","image_url":)");
        write_data_url(out, image, *terms.cache).raw("}");
      });
  out.raw("]");
}

void write_responses_opening(json_writer& out, const request_terms& terms) {
  out.next(R"("input":[)");
  const auto system =
      system_text(terms.asked, takes_schema(responses_format, terms));
  if (!system.empty())
    write_text(open_message(out, "system"), system, terms.cache).raw("}");
}

void write_responses_turns(json_writer& out,
                           std::span<const chat_message> messages, last_speaker,
                           const request_terms& terms) {
  for (const auto& message : messages) {
    if (message.from == speaker::assistant) {
      write_output_items(out, message, terms);
      continue;
    }
    if (message.from == speaker::user)
      open_message(out, "user");
    else
      out.next(R"({"type":"function_call_output","call_id":)")
          .quoted(message.answers)
          .next(R"("output":)");
    write_input(out, message, terms);
    out.raw("}");
  }
}

void write_responses_ending(json_writer& out, last_speaker,
                            const request_terms&) {
  out.raw("]}");
}

} // namespace

const request_encoder responses_request{
    responses_settings, write_functions, write_responses_opening,
    write_responses_turns, write_responses_ending};

} // namespace troupe::core
