#include "providers/mcp/convert.hpp"

#include <charconv>

#include <fmt/format.h>

#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"
#include "providers/mcp/schema.hpp"

namespace troupe::core::mcp {
namespace {

constexpr std::size_t longest_result = std::size_t{32} << 10U;

enum class surrogate : std::uint8_t { none, high, low };

/// Says which half of a surrogate pair `json` begins with, if it begins with a
/// `\uXXXX` escape.
surrogate escaped_surrogate(std::string_view json) {
  unsigned code = 0;
  if (json.size() >= 6 && json.starts_with("\\u"))
    std::from_chars(json.data() + 2, json.data() + 6, code, 16);
  if (code < 0xD800 || code > 0xDFFF)
    return surrogate::none;
  return code < 0xDC00 ? surrogate::high : surrogate::low;
}

std::string without_lone_surrogates(std::string json) {
  const std::string_view all = json;
  for (auto at = all.find('\\'); at != all.npos; at = all.find('\\', at + 2)) {
    const auto half = escaped_surrogate(all.substr(at));
    if (half == surrogate::high &&
        escaped_surrogate(all.substr(at + 6)) == surrogate::low)
      at += 6;
    else if (half != surrogate::none)
      std::string_view{"fffd"}.copy(&json[at + 2], 4);
  }
  return json;
}

bool is_true(const value& flag) {
  return flag.is_boolean() && flag.get<bool>();
}

std::string bounded(std::string text) {
  return readable_output({.head = std::move(text)}, {}, longest_result);
}

/// Returns a text part as it is, or a one-line description of any other part.
std::string part_as_text(const value& part) {
  const auto kind = text_field(part, "type");
  const auto& inner = kind == "resource" ? field(part, "resource") : part;
  if (field(inner, "text").is_string())
    return std::string{text_field(inner, "text")};
  auto line = fmt::format("[{}", kind.empty() ? "content" : excerpt(kind));
  for (const char* detail : {"uri", "mimeType"})
    if (const auto text = text_field(inner, detail); !text.empty())
      line.append(" ").append(excerpt(text, 2000));
  return line + (kind == "resource_link" ? "]" : ", not shown]");
}

std::string text_in(const value& answer) {
  std::string all;
  bool has_text = false;
  const auto add = [&all](const std::string& words) {
    all.append(all.empty() ? "" : "\n").append(words);
  };
  if (const auto& parts = field(answer, "content"); parts.is_array())
    for (const auto& part : parts) {
      has_text = has_text || !text_field(part, "text").empty();
      add(part_as_text(part));
    }
  const auto& structured = field(answer, "structuredContent");
  if (!has_text && !structured.is_null())
    add(to_json(structured));
  return all;
}

} // namespace

std::optional<value> parse_message(std::string_view json) {
  if (auto parsed = parse_json(json))
    return parsed;
  return parse_json(without_lone_surrogates(valid_utf8(json)));
}

tool_spec spec_of(const value& tool) {
  return {
      .name = std::string{text_field(tool, "name")},
      .description = std::string{text_field(tool, "description")},
      .parameters = fit_for_models(field(tool, "inputSchema")),
      .only_reads = is_true(field(field(tool, "annotations"), "readOnlyHint")),
  };
}

tool_result result_of(const value& answer, const secrets& hidden) {
  auto text = text_in(answer);
  if (!is_true(field(answer, "isError")))
    return {bounded(std::move(text))};
  return failure(text.empty() ? "the tool failed, and did not say why"
                              : hidden.hidden_in(text));
}

tool_result failure(std::string_view why) {
  return {bounded(fmt::format("{}{}",
                              why.starts_with("Error") ? "" : "Error: ", why)),
          true};
}

} // namespace troupe::core::mcp
