// Writes requests in the chat completions format.

#include "providers/models/request_common.hpp"

namespace troupe::core {
namespace {

void add_limit(value& settings, const request_terms& terms) {
  const auto& extra = terms.choice.extra_body;
  if (!terms.choice.max_tokens ||
      (extra && (!field(*extra, "max_tokens").is_null() ||
                 !field(*extra, "max_completion_tokens").is_null())))
    return;
  const bool newer =
      terms.newer_limit_name != terms.server.has(quirk::other_limit_name);
  settings[newer ? "max_completion_tokens" : "max_tokens"] =
      *terms.choice.max_tokens;
}

value settings_of(const request_terms& terms, bool schema_is_sent) {
  const auto& asked = terms.asked;
  auto settings = common_settings(terms);
  if (!terms.server.has(quirk::no_stream_options))
    settings["stream_options"]["include_usage"] = true;
  add_limit(settings, terms);
  if (!asked.tools.empty() && asked.choice != tool_choice::automatic)
    settings["tool_choice"] =
        asked.choice == tool_choice::none ? "none" : "required";
  if (schema_is_sent)
    settings["response_format"] = {
        {"type", "json_schema"},
        {"json_schema",
         {{"name", "output"}, {"schema", *asked.output_schema}}}};
  add_extra_body(settings, terms.choice);
  return settings;
}

void write_tools(json_writer& out, const owned_request& asked) {
  out.next(R"("tools":[)");
  for (const auto& offered : asked.tools) {
    out.next(R"({"type":"function","function":{"name":)").quoted(offered.name);
    out.next(R"("description":)").quoted(offered.description);
    out.next(R"("parameters":)").raw(offered.parameters).raw("}}");
  }
  out.raw("]");
}

void write_calls(json_writer& out, const chat_message& message,
                 const value& extras) {
  out.next(R"("tool_calls":[)");
  for (std::size_t at = 0; at < message.calls.size(); ++at) {
    const auto& call = message.calls[at];
    out.next(R"({"id":)").quoted(call.id);
    out.next(R"("type":"function","function":{"name":)").quoted(call.name);
    out.next(R"("arguments":)").quoted(fit_arguments(call)).raw("}");
    if (extras.is_array() && at < extras.size())
      write_members(out, extras[at]);
    out.raw("}");
  }
  out.raw("]");
}

void write_assistant(json_writer& out, const chat_message& message,
                     quirks server) {
  const auto& state = state_in(message, chat_format.name);
  out.next(R"({"role":"assistant","content":)");
  if (text_size(message.content) == 0 && !message.calls.empty())
    out.raw("null");
  else
    write_content(out, message.content);
  if (!server.has(quirk::no_echoed_reasoning))
    write_members(out, field(state, "message"));
  if (!message.calls.empty())
    write_calls(out, message, field(state, "calls"));
  out.raw("}");
}

} // namespace

std::string chat_request(const request_terms& terms) {
  const auto& asked = terms.asked;
  // Many servers that imitate this API take a schema with any root.
  const bool schema_is_sent =
      asked.output_schema && !terms.server.has(quirk::no_schema);
  auto out = open_body(settings_of(terms, schema_is_sent), asked);
  if (!asked.tools.empty())
    write_tools(out, asked);
  out.next(R"("messages":[)");
  if (const auto system = system_text(asked, schema_is_sent); !system.empty())
    out.next(R"({"role":"system","content":)").quoted(system).raw("}");
  for (const auto& message : asked.messages) {
    if (message.from == speaker::assistant) {
      write_assistant(out, message, terms.server);
    } else if (message.from == speaker::tool) {
      write_content(out.next(R"({"role":"tool","content":)"), message.content);
      out.next(R"("tool_call_id":)").quoted(message.answers).raw("}");
    } else if (message.from == speaker::user) {
      write_content(out.next(R"({"role":"user","content":)"), message.content);
      out.raw("}");
    }
  }
  return out.raw("]}").take();
}

} // namespace troupe::core
