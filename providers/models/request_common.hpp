#pragma once

// What the request encoders of all the formats share.

#include "providers/models/wire_format.hpp"

namespace troupe::core {

/// The settings that every format has: the model, streaming and the
/// temperature.
value common_settings(const request_terms& terms);

/// Merges `extra_body` into the settings, where a null removes a field.
void add_extra_body(value& settings, const model_choice& choice);

/// The choice to tell the server, which is `automatic` if it need not be told.
tool_choice choice_to_send(const request_terms& terms);

/// Writes each member of `object` into the open object. Any other value writes
/// nothing.
void write_members(json_writer& out, const value& object);

/// A tool's parameters as JSON.
std::string parameters_of(const tool_spec& offered);

using part_list = std::span<const chat_part>;

bool has_images(const chat_content& content);

/// Whether the parts have no text but white space.
bool is_blank(part_list parts);

/// Writes the text of the parts as one string. With a `cache`, long texts are
/// shared with the other branches that send them.
json_writer& write_text(json_writer& out, part_list parts,
                        encoding_cache* cache);

/// The cache for a message's text. No other branch sends a tool's result.
inline encoding_cache* cache_for(const chat_message& message,
                                 const request_terms& terms) {
  return message.from == speaker::tool ? nullptr : terms.cache;
}

/// Writes a string of `start` and then an image's base64.
json_writer& write_base64(json_writer& out, std::string_view start,
                          const chat_part& image, encoding_cache& cache);
json_writer& write_data_url(json_writer& out, const chat_part& image,
                            encoding_cache& cache);

/// Splits content into its images and the runs of text between them, and leaves
/// out the runs that are blank.
template <class OnText, class OnImage>
void for_each_block(const chat_content& content, OnText on_text,
                    OnImage on_image) {
  for (auto rest = content.parts(); !rest.empty();) {
    std::size_t run = 0;
    while (run < rest.size() && !is_image(rest[run]))
      ++run;
    if (run == 0)
      on_image(rest[run++]);
    else if (!is_blank(rest.first(run)))
      on_text(rest.first(run));
    rest = rest.subspan(run);
  }
}

/// A call's arguments, or `{}` if they are not a JSON object, since servers
/// refuse such a history.
std::string_view fit_arguments(const tool_call& call);

/// Whether the server can hold the answer to the output schema. If not, the
/// system text asks for it in words.
bool takes_schema(const wire_format& format, const request_terms& terms);

/// Whether the output schema goes to the server with this request.
bool sends_schema(const wire_format& format, const request_terms& terms);

/// Whether the server is also told to hold the reply strictly to that schema.
bool sends_strict_schema(const wire_format& format, const request_terms& terms);

/// Joins all the system messages. Unless `schema_is_taken`, the text also asks
/// for the output schema in words. There may be no parts.
std::vector<chat_part> system_text(const owned_request& asked,
                                   bool schema_is_taken);

} // namespace troupe::core
