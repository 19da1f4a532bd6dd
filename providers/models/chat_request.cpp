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

value chat_settings(const request_terms& terms) {
  auto settings = common_settings(terms);
  if (!terms.server.has(quirk::no_stream_options))
    settings["stream_options"]["include_usage"] = true;
  add_limit(settings, terms);
  if (const auto choice = choice_to_send(terms);
      choice != tool_choice::automatic)
    settings["tool_choice"] = choice == tool_choice::none ? "none" : "required";
  if (sends_schema(chat_format, terms)) {
    auto& format = settings["response_format"];
    format["type"] = "json_schema";
    format["json_schema"]["name"] = "output";
    if (sends_strict_schema(chat_format, terms))
      format["json_schema"]["strict"] = true;
    format["json_schema"]["schema"] = *terms.asked.output_schema;
  }
  add_extra_body(settings, terms.choice);
  return settings;
}

void write_chat_tools(json_writer& out, const std::vector<tool_spec>& tools) {
  out.next(R"("tools":[)");
  for (const auto& offered : tools) {
    out.next(R"({"type":"function","function":{"name":)").quoted(offered.name);
    out.next(R"("description":)").quoted(offered.description);
    out.next(R"("parameters":)").raw(parameters_of(offered)).raw("}}");
  }
  out.raw("]");
}

void write_chat_opening(json_writer& out, const request_terms& terms) {
  out.next(R"("messages":[)");
  const auto system =
      system_text(terms.asked, takes_schema(chat_format, terms));
  if (!system.empty())
    write_text(out.next(R"({"role":"system","content":)"), system, terms.cache)
        .raw("}");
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

void write_chat_assistant(json_writer& out, const chat_message& message,
                          const request_terms& terms) {
  const auto& state = state_in(message, chat_format.name);
  out.next(R"({"role":"assistant","content":)");
  if (text_size(message.content) == 0)
    out.raw("null");
  else
    write_text(out, message.content.parts(), terms.cache);
  if (!terms.server.has(quirk::no_echoed_reasoning))
    write_members(out, field(state, "message"));
  if (!message.calls.empty())
    write_calls(out, message, field(state, "calls"));
  out.raw("}");
}

void write_image_url(json_writer& out, const chat_part& image,
                     encoding_cache& cache) {
  out.next(R"({"type":"image_url","image_url":{"url":)");
  write_data_url(out, image, cache).raw("}}");
}

/// Text alone is one string, which every server takes.
void write_chat_user(json_writer& out, const chat_content& content,
                     encoding_cache& cache) {
  out.next(R"({"role":"user","content":)");
  if (!has_images(content))
    return void(write_text(out, content.parts(), &cache).raw("}"));
  out.raw("[");
  for_each_block(
      content,
      [&](part_list text) {
        write_text(out.next(R"({"type":"text","text":)"), text, &cache)
            .raw("}");
      },
      [&](const chat_part& image) { write_image_url(out, image, cache); });
  out.raw("]}");
}

/// A tool's message takes no image, and nothing may come between the results of
/// one reply. So their images follow them all, in a message of the user's.
void write_chat_results(json_writer& out, std::span<const chat_message> results,
                        encoding_cache& cache) {
  bool has_any = false;
  for (const auto& result : results) {
    write_text(out.next(R"({"role":"tool","content":)"), result.content.parts(),
               nullptr);
    if (has_images(result.content)) {
      has_any = true;
      out.extend(text_size(result.content) == 0 ? "[The image follows.]"
                                                : "\n[The image follows.]");
    }
    out.next(R"("tool_call_id":)").quoted(result.answers).raw("}");
  }
  if (!has_any)
    return;
  out.next(R"({"role":"user","content":[)");
  for (const auto& result : results)
    for (const auto& part : result.content.parts())
      if (is_image(part)) {
        out.next(R"({"type":"text","text":)");
        out.quoted("From the tool call " + result.answers + ":").raw("}");
        write_image_url(out, part, cache);
      }
  out.raw("]}");
}

void write_chat_turns(json_writer& out, std::span<const chat_message> rest,
                      last_speaker, const request_terms& terms) {
  while (!rest.empty()) {
    std::size_t count = 1;
    if (rest.front().from == speaker::assistant) {
      write_chat_assistant(out, rest.front(), terms);
    } else if (rest.front().from == speaker::user) {
      write_chat_user(out, rest.front().content, *terms.cache);
    } else {
      while (count < rest.size() && rest[count].from == speaker::tool)
        ++count;
      write_chat_results(out, rest.first(count), *terms.cache);
    }
    rest = rest.subspan(count);
  }
}

void write_chat_ending(json_writer& out, last_speaker, const request_terms&) {
  out.raw("]}");
}

} // namespace

const request_encoder chat_request{chat_settings, write_chat_tools,
                                   write_chat_opening, write_chat_turns,
                                   write_chat_ending};

} // namespace troupe::core
