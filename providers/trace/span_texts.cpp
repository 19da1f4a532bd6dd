#include "providers/trace/span_texts.hpp"

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core {

std::string_view span_texts::name(std::string_view text) {
  constexpr std::size_t longest_name = 1024;
  if (text.size() <= longest_name && is_utf8(text) &&
      !codec_.finds_a_secret_in(text))
    return text;
  return last_name_ = valid_utf8(codec_.shown(text, longest_name));
}

std::string span_texts::content(std::string_view text) const {
  return valid_utf8(codec_.shown(text, longest_));
}

std::string span_texts::content_of(const shared_value& held) const {
  if (!held)
    return {};
  return held->is_string() ? content(text_of(held))
                           : excerpt(codec_.to_show(*held), longest_);
}

value span_texts::briefing_parts(const shared_value& text) const {
  // A long briefing arrives already cut, perhaps in the middle of a secret. So
  // it is cut again, well short of that place.
  constexpr std::size_t longest_briefing = 8 * 1024;
  return value::array(
      {{{"type", "text"},
        {"content",
         codec_.shown(to_text(*text), std::min(longest_, longest_briefing))}}});
}

std::string span_texts::as_instructions(const shared_value& persona) const {
  return to_json(briefing_parts(persona));
}

std::string span_texts::as_input(const shared_value& prompt) const {
  return to_json(
      value::array({{{"role", "user"}, {"parts", briefing_parts(prompt)}}}));
}

std::string span_texts::as_output(const model_reply& reply) const {
  auto parts = value::array();
  if (!reply.text.empty())
    parts.push_back({{"type", "text"}, {"content", content(reply.text)}});
  for (const auto& call : reply.calls) {
    // Parsing undoes the escapes behind which a secret could go unnoticed.
    const auto parsed = parse_json(call.arguments);
    parts.push_back({{"type", "tool_call"},
                     {"id", content(call.id)},
                     {"name", content(call.name)},
                     {"arguments", parsed ? content_of(share(*parsed))
                                          : content(call.arguments)}});
  }
  return to_json(value::array({{{"role", "assistant"},
                                {"parts", std::move(parts)},
                                {"finish_reason", finish_reason_of(reply)}}}));
}

std::string_view finish_reason_of(const model_reply& reply) {
  return reply.hit_token_limit ? "length"
         : reply.calls.empty() ? "stop"
                               : "tool_call";
}

provided_model provider_and_model(std::string_view name) {
  if (name == "scripted" || name == "replayed")
    return {"troupe", std::string{name}};
  const auto* known = vendor_of(name);
  provided_model parts{known != nullptr ? known->prefixes.front()
                                        : prefix_of(name),
                       std::string{name.substr(name.find('/') + 1)}};
  for (const auto& [ours, conventional] :
       {std::pair{"azure", "azure.ai.openai"},
        std::pair{"gemini", "gcp.gemini"}, std::pair{"mistral", "mistral_ai"},
        std::pair{"xai", "x_ai"}})
    if (parts.provider == ours)
      parts.provider = conventional;
  return parts;
}

} // namespace troupe::core
