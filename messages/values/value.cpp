#include "messages/values/value.hpp"

#include "messages/text/json_text.hpp"

template class nlohmann::basic_json<nlohmann::ordered_map>;

namespace troupe::core {
namespace {

/// Copying and printing a value both recurse, so the depth of untrusted JSON
/// needs a limit.
bool nests_too_deep(std::string_view json, int deepest) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < json.size(); ++at) {
    const char next = json[at];
    if (next == '\\')
      ++at;
    else if (next == '"')
      in_string = !in_string;
    else if (!in_string && (next == ']' || next == '}'))
      --depth;
    else if (!in_string && (next == '[' || next == '{') && ++depth > deepest)
      return true;
  }
  return false;
}

} // namespace

shared_value share(value content) {
  return std::make_shared<const value>(std::move(content));
}

const std::string& text_of(const shared_value& text) {
  return text->get_ref<const std::string&>();
}

std::string to_text(const value& content) {
  return content.is_string() ? content.get<std::string>() : to_json(content);
}

std::string to_json(const value& content) {
  std::string json;
  append_json(json, content);
  return json;
}

std::optional<value> parse_json(std::string_view text, int deepest) {
  // The parser would take a NUL for the end of the text, and ignore the rest.
  if (text.find('\0') != text.npos || nests_too_deep(text, deepest))
    return std::nullopt;
  auto parsed = value::parse(text, nullptr, false);
  if (parsed.is_discarded())
    return std::nullopt;
  return std::optional<value>{std::in_place, std::move(parsed)};
}

const value& field(const value& object, std::string_view name) {
  static const value absent;
  if (object.is_object())
    for (const auto& [key, content] : object.get_ref<const value::object_t&>())
      if (key == name)
        return content;
  return absent;
}

std::string_view text_field(const value& object, std::string_view name) {
  const auto& found = field(object, name);
  if (!found.is_string())
    return {};
  return found.get_ref<const std::string&>();
}

std::uint64_t count_field(const value& object, std::string_view name) {
  const auto& count = field(object, name);
  return count.is_number_unsigned() ? count.get<std::uint64_t>() : 0;
}

} // namespace troupe::core
