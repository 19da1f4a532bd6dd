#pragma once

// What the requests of all formats have in common.

#include "providers/models/json_writer.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// The fields that troupe writes itself, and `extra_body` cannot replace.
inline constexpr std::array<const char*, 4> conversation_fields{
    "messages", "input", "system", "tools"};

/// The model, streaming and the temperature.
value common_settings(const request_terms& terms);

/// Merges `extra_body` into the settings, where a null removes a field.
void add_extra_body(value& settings, const model_choice& choice);

/// An object that holds the settings and is still open for the conversation.
json_writer open_body(const value& settings, const owned_request& asked);

/// Writes each member of `object`, if it is one, into the open object.
void write_members(json_writer& out, const value& object);

std::string_view text_in(const chat_message& message);

/// Servers refuse a history in which the arguments are not a JSON object.
std::string_view fit_arguments(const tool_call& call);

/// Whether there is a schema for a server that takes only those of objects.
bool takes_object_schema(const request_terms& terms);

/// All system messages. Unless `schema_is_sent`, they ask for it in words.
std::string system_text(const owned_request& asked, bool schema_is_sent);

} // namespace troupe::core
