// Writes requests in Anthropic's Messages format.

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/request_common.hpp"

namespace troupe::core {
namespace {

// This API demands a token limit. Every model accepts the lower limit.
constexpr std::uint64_t default_limit = 16384;
constexpr std::uint64_t low_limit = 4096;

constexpr std::string_view cache_mark =
    R"("cache_control":{"type":"ephemeral"})";

/// The server takes only object schemas that forbid other properties. An object
/// that lists no properties is left open, and so is refused, because closed it
/// could only be empty.
void close_objects(value& schema) {
  if (!schema.is_object())
    return;
  if (schema.contains("properties") && !schema.contains("additionalProperties"))
    schema["additionalProperties"] = false;
  if (schema.contains("items"))
    close_objects(schema["items"]);
  for (const auto* name : {"properties", "anyOf", "$defs", "definitions"})
    if (schema.contains(name))
      for (auto& inner : schema[name])
        close_objects(inner);
}

value settings_of(const request_terms& terms) {
  const auto& asked = terms.asked;
  auto settings = common_settings(terms);
  settings["max_tokens"] = terms.choice.max_tokens.value_or(
      terms.server.has(quirk::low_limit) ? low_limit : default_limit);
  if (!asked.tools.empty() && asked.choice != tool_choice::automatic)
    settings["tool_choice"]["type"] =
        asked.choice == tool_choice::none ? "none" : "any";
  if (takes_object_schema(terms)) {
    auto& format = settings["output_config"]["format"];
    format["type"] = "json_schema";
    close_objects(format["schema"] = *asked.output_schema);
  }
  add_extra_body(settings, terms.choice);
  return settings;
}

void write_tool_schemas(json_writer& out, const owned_request& asked) {
  out.next(R"("tools":[)");
  for (const auto& offered : asked.tools) {
    out.next(R"({"name":)").quoted(offered.name);
    out.next(R"("description":)").quoted(offered.description);
    out.next(R"("input_schema":)").raw(offered.parameters).raw("}");
  }
  out.raw("]");
}

/// Writes a text block and leaves it open. The server refuses a block of blank
/// text, and also a turn with no block.
json_writer& open_text(json_writer& out, std::string_view text) {
  return out.next(R"({"type":"text","text":)")
      .quoted(trim(text).empty() ? "(empty)" : text);
}

/// Writes one text block for each part, and leaves the last block open.
json_writer& open_texts(json_writer& out, const chat_content& content) {
  const auto parts = content.parts();
  for (const auto& part : parts.first(parts.size() - 1))
    open_text(out, text_in(part)).raw("}");
  return open_text(out, text_in(parts.back()));
}

bool is_blank(const chat_content& content) {
  return std::ranges::all_of(content.parts(), [](const chat_part& part) {
    return trim(text_in(part)).empty();
  });
}

void write_call(json_writer& out, const tool_call& call) {
  out.next(R"({"type":"tool_use","id":)").quoted(call.id);
  out.next(R"("name":)").quoted(call.name);
  out.next(R"("input":)").raw(fit_arguments(call)).raw("}");
}

/// The provider state holds the turn's blocks, with a marker in place of each
/// call.
void write_assistant(json_writer& out, const chat_message& message) {
  auto call = message.calls.begin();
  if (const auto& blocks = state_in(message, messages_format.name);
      blocks.is_array()) {
    for (const auto& block : blocks)
      if (text_field(block, "type") != "tool_use")
        out.next(to_json(block));
      else if (call != message.calls.end())
        write_call(out, *call++);
  } else if (message.calls.empty() || !is_blank(message.content)) {
    open_texts(out, message.content).raw("}");
  }
  for (; call != message.calls.end(); ++call)
    write_call(out, *call);
}

void write_user(json_writer& out, const chat_message& message, bool marked) {
  if (message.from == speaker::tool) {
    out.next(R"({"type":"tool_result","tool_use_id":)").quoted(message.answers);
    out.next(R"("content":)");
    if (message.content.parts().size() == 1)
      write_content(out, message.content);
    else
      open_texts(out.raw("["), message.content).raw("}]");
    if (message.failed)
      out.next(R"("is_error":true)");
  } else {
    open_texts(out, message.content);
  }
  if (marked)
    out.next(cache_mark);
  out.raw("}");
}

/// All the results of one turn must share one user message.
void write_turns(json_writer& out, const owned_request& asked,
                 bool marks_the_end) {
  std::string_view open_role;
  for (const auto& message : asked.messages) {
    if (message.from == speaker::system)
      continue;
    const bool is_reply = message.from == speaker::assistant;
    if (const std::string_view role = is_reply ? "assistant" : "user";
        role != open_role) {
      out.raw(open_role.empty() ? "" : "]}");
      out.next(R"({"role":)").quoted(role).next(R"("content":[)");
      open_role = role;
    }
    if (is_reply)
      write_assistant(out, message);
    else
      write_user(out, message,
                 marks_the_end && &message == &asked.messages.back());
  }
  out.raw(open_role.empty() ? "" : "]}");
}

} // namespace

std::string messages_request(const request_terms& terms) {
  const auto& asked = terms.asked;
  const bool caches = !terms.server.has(quirk::no_cache_marks);
  auto out = open_body(settings_of(terms), asked);
  if (!asked.tools.empty())
    write_tool_schemas(out, asked);
  // Every branch that runs this agent shares the tools and the system text.
  if (const auto system = system_text(asked, takes_object_schema(terms));
      !system.empty()) {
    open_text(out.next(R"("system":[)"), system);
    if (caches)
      out.next(cache_mark);
    out.raw("}]");
  }
  // Writing to the cache costs extra, and pays only if another turn follows.
  const bool may_go_on = !asked.tools.empty() || asked.messages.size() > 2;
  write_turns(out.next(R"("messages":[)"), asked, caches && may_go_on);
  return out.raw("]}").take();
}

} // namespace troupe::core
