#include "messages/values/value.hpp"

#include <charconv>
#include <cmath>
#include <utility>

#include "messages/values/json_text.hpp"

template class nlohmann::basic_json<nlohmann::ordered_map>;

namespace troupe::core {
namespace {

/// Copying and printing a value recurse, so depth from outside needs a bound.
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

template <class Number>
void append_number(std::string& out, Number number) {
  std::array<char, 64> digits{};
  out.append(digits.data(),
             std::to_chars(digits.begin(), digits.end(), number).ptr);
}

/// Every event has a time, and the library builds a whole printer for each.
void append_fraction(std::string& out, const value& content) {
  const auto number = content.get<double>();
  if (!(number >= 1e-4 && number < 1e15) || std::trunc(number) == number)
    return void(out += content.dump());
  std::array<char, 64> digits{};
  out.append(digits.data(), std::to_chars(digits.begin(), digits.end(), number,
                                          std::chars_format::fixed)
                                .ptr);
}

/// Writes what the library's `dump` does. That looks at text one byte at a
/// time, and would be most of the cost of an event.
void append_json(std::string& out, const value& content) {
  const char* comma = "";
  switch (content.type()) {
  case value::value_t::object:
    out += '{';
    for (const auto& [key, inner] : content.get_ref<const value::object_t&>()) {
      append_json_text(out += std::exchange(comma, ","), key);
      append_json(out += ':', inner);
    }
    out += '}';
    return;
  case value::value_t::array:
    out += '[';
    for (const auto& item : content.get_ref<const value::array_t&>())
      append_json(out += std::exchange(comma, ","), item);
    out += ']';
    return;
  case value::value_t::string:
    return append_json_text(out, content.get_ref<const std::string&>());
  case value::value_t::number_unsigned:
    return append_number(out, content.get<std::uint64_t>());
  case value::value_t::number_integer:
    return append_number(out, content.get<std::int64_t>());
  case value::value_t::number_float:
    return append_fraction(out, content);
  case value::value_t::boolean:
    out += content.get<bool>() ? "true" : "false";
    return;
  case value::value_t::null:
    out += "null";
    return;
  default:
    out += content.dump();
  }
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

std::string to_json(const value& content, std::size_t likely_size) {
  std::string json;
  json.reserve(likely_size);
  append_json(json, content);
  return json;
}

std::optional<value> parse_json(std::string_view text, int deepest) {
  // The parser would take a NUL for the end, and ignore the rest.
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
