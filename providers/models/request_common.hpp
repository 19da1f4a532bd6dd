#pragma once

// What the request encoders of all the formats share.

#include "providers/models/json_writer.hpp"
#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// The settings that every format has: the model, streaming and the
/// temperature.
value common_settings(const request_terms& terms);

/// Merges `extra_body` into the settings, where a null removes a field.
void add_extra_body(value& settings, const model_choice& choice);

/// Writes the settings as a JSON object, and leaves the object open for the
/// conversation.
json_writer open_body(const value& settings, const owned_request& asked);

/// Writes each member of `object` into the open object. Any other value writes
/// nothing.
void write_members(json_writer& out, const value& object);

/// Writes content of one part as a string, which every server takes. Several
/// parts become an array of `{"type": part_type, "text": ...}`.
json_writer& write_content(json_writer& out, const chat_content& content,
                           std::string_view part_type = "text");

/// A call's arguments, or `{}` if they are not a JSON object, since servers
/// refuse such a history.
std::string_view fit_arguments(const tool_call& call);

/// Whether to send the output schema to an API that takes only schemas of
/// objects.
bool takes_object_schema(const request_terms& terms);

/// Joins all the system messages. Unless `schema_is_sent`, the text also asks
/// for the output schema in words.
std::string system_text(const owned_request& asked, bool schema_is_sent);

} // namespace troupe::core
