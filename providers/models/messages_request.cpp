// Writes requests in Anthropic's Messages format.

#include <utility>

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

value messages_settings(const request_terms& terms) {
  const auto& asked = terms.asked;
  auto settings = common_settings(terms);
  settings["max_tokens"] = terms.choice.max_tokens.value_or(
      terms.server.has(quirk::low_limit) ? low_limit : default_limit);
  if (const auto choice = choice_to_send(terms);
      choice != tool_choice::automatic)
    settings["tool_choice"]["type"] =
        choice == tool_choice::none ? "none" : "any";
  if (sends_schema(messages_format, terms)) {
    auto& format = settings["output_config"]["format"];
    format["type"] = "json_schema";
    close_objects(format["schema"] = *asked.output_schema);
  }
  add_extra_body(settings, terms.choice);
  return settings;
}

void write_tool_schemas(json_writer& out, const std::vector<tool_spec>& tools) {
  out.next(R"("tools":[)");
  for (const auto& offered : tools) {
    out.next(R"({"name":)").quoted(offered.name);
    out.next(R"("description":)").quoted(offered.description);
    out.next(R"("input_schema":)").raw(parameters_of(offered)).raw("}");
  }
  out.raw("]");
}

json_writer& open_text(json_writer& out, part_list text,
                       encoding_cache* cache) {
  return write_text(out.next(R"({"type":"text","text":)"), text, cache);
}

/// Writes the blocks of content that is not blank, and leaves the last block
/// open.
json_writer& open_blocks(json_writer& out, const chat_message& message,
                         const request_terms& terms) {
  std::string_view closing;
  for_each_block(
      message.content,
      [&](part_list text) {
        open_text(out.raw(std::exchange(closing, "}")), text,
                  cache_for(message, terms));
      },
      [&](const chat_part& image) {
        out.raw(std::exchange(closing, "}"));
        out.next(R"({"type":"image","source":{"type":"base64","media_type":)");
        out.quoted(media_type(image.image)).next(R"("data":)");
        write_base64(out, "", image, *terms.cache).raw("}");
      });
  return out;
}

void write_call(json_writer& out, const tool_call& call) {
  out.next(R"({"type":"tool_use","id":)").quoted(call.id);
  out.next(R"("name":)").quoted(call.name);
  out.next(R"("input":)").raw(fit_arguments(call)).raw("}");
}

/// The provider state holds the turn's blocks, with a marker in place of each
/// call.
void write_blocks_of_reply(json_writer& out, const chat_message& message,
                           const request_terms& terms) {
  auto call = message.calls.begin();
  if (const auto& blocks = state_in(message, messages_format.name);
      blocks.is_array()) {
    for (const auto& block : blocks)
      if (text_field(block, "type") != "tool_use")
        out.next(to_json(block));
      else if (call != message.calls.end())
        write_call(out, *call++);
  } else if (!is_blank(message.content.parts())) {
    open_blocks(out, message, terms).raw("}");
  }
  for (; call != message.calls.end(); ++call)
    write_call(out, *call);
}

void open_result(json_writer& out, const chat_message& message,
                 const request_terms& terms) {
  out.next(R"({"type":"tool_result","tool_use_id":)").quoted(message.answers);
  out.next(R"("content":)");
  if (has_images(message.content))
    open_blocks(out.raw("["), message, terms).raw("}]");
  else
    write_text(out, message.content.parts(), nullptr);
  if (message.failed)
    out.next(R"("is_error":true)");
}

/// Every branch that runs this agent shares the tools and the system text, so
/// they are marked for the server's cache.
void write_messages_opening(json_writer& out, const request_terms& terms) {
  const auto system =
      system_text(terms.asked, takes_schema(messages_format, terms));
  if (!system.empty()) {
    open_text(out.next(R"("system":[)"), system, terms.cache);
    if (!terms.server.has(quirk::no_cache_marks))
      out.next(cache_mark);
    out.raw("}]");
  }
  out.next(R"("messages":[)");
}

/// The last block of the user's stays open, since it gets a cache mark if the
/// request ends there.
bool leaves_a_block_open(last_speaker last) {
  return last && last != speaker::assistant;
}

/// All the results of one turn must share one user message.
void write_messages_turns(json_writer& out,
                          std::span<const chat_message> messages,
                          last_speaker last, const request_terms& terms) {
  for (const auto& message : messages) {
    const bool is_reply = message.from == speaker::assistant;
    if (leaves_a_block_open(last))
      out.raw("}");
    if (!last || (last == speaker::assistant) != is_reply) {
      out.raw(last ? "]}" : "");
      out.next(is_reply ? R"({"role":"assistant","content":[)"
                        : R"({"role":"user","content":[)");
    }
    if (is_reply)
      write_blocks_of_reply(out, message, terms);
    else if (message.from == speaker::tool)
      open_result(out, message, terms);
    else
      open_blocks(out, message, terms);
    last = message.from;
  }
}

void write_messages_ending(json_writer& out, last_speaker last,
                           const request_terms& terms) {
  if (leaves_a_block_open(last)) {
    // Writing to the cache costs extra, and pays only if another turn follows.
    const bool may_go_on =
        !terms.asked.tools->empty() || terms.asked.message_count > 2;
    if (may_go_on && !terms.server.has(quirk::no_cache_marks))
      out.next(cache_mark);
    out.raw("}");
  }
  out.raw(last ? "]}]}" : "]}");
}

} // namespace

const request_encoder messages_request{
    messages_settings, write_tool_schemas, write_messages_opening,
    write_messages_turns, write_messages_ending};

} // namespace troupe::core
