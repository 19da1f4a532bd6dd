#include "providers/mcp/convert.hpp"

#include <algorithm>
#include <charconv>

#include <fmt/format.h>

#include "messages/text/base64.hpp"
#include "messages/text/command_text.hpp"
#include "messages/text/text.hpp"
#include "providers/mcp/schema.hpp"

namespace troupe::core::mcp {
namespace {

constexpr std::size_t longest_result = std::size_t{32} << 10U;

/// A model's API refuses the whole request for one picture that is too large.
constexpr std::size_t longest_image_text = std::size_t{5} << 20U;
constexpr std::size_t most_result_images = 20;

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

/// Returns the picture that a part holds, if it is one that models take.
std::optional<image> image_in(const value& part) {
  const auto data = text_field(part, part.contains("blob") ? "blob" : "data");
  if (data.size() > longest_image_text)
    return std::nullopt;
  const auto bytes = from_base64(data).value_or("");
  const auto format = image_format_of(bytes);
  if (format == image_format::none)
    return std::nullopt;
  return image{format, to_base64(bytes)};
}

/// Returns a text part as it is, or a one-line description of any other part.
/// A picture is added to `images`.
std::string part_as_text(const value& part, std::vector<image>& images) {
  const auto kind = text_field(part, "type");
  const auto& inner = kind == "resource" ? field(part, "resource") : part;
  if (field(inner, "text").is_string())
    return std::string{text_field(inner, "text")};
  auto line = fmt::format("[{}", kind.empty() ? "content" : excerpt(kind));
  for (const char* detail : {"uri", "mimeType"})
    if (const auto text = text_field(inner, detail); !text.empty())
      line.append(" ").append(excerpt(text, 2000));
  auto picture =
      images.size() < most_result_images ? image_in(inner) : std::nullopt;
  const bool is_shown = picture || kind == "resource_link";
  if (picture)
    images.push_back(std::move(*picture));
  return line + (is_shown ? "]" : ", not shown]");
}

bool is_spelt_by(const value& content, const value& part) {
  const auto text = text_field(part, "text");
  if (content.is_string() && content.get_ref<const std::string&>() == text)
    return true;
  const auto spelt = parse_json(text);
  return spelt && *spelt == content;
}

/// Whether the parts say all that `structured` does. Most servers send both,
/// and Python's SDK wraps anything but a mapping as `{"result": ...}`.
bool is_repeated_by(const value& structured, const value& parts) {
  const bool is_wrapped =
      structured.size() == 1 && structured.contains("result");
  const auto& inner = is_wrapped ? field(structured, "result") : structured;
  return std::any_of(parts.begin(), parts.end(),
                     [&](const value& part) {
                       return is_spelt_by(structured, part) ||
                              (is_wrapped && is_spelt_by(inner, part));
                     }) ||
         (inner.is_array() &&
          std::equal(inner.begin(), inner.end(), parts.begin(), parts.end(),
                     is_spelt_by));
}

tool_result content_of(const value& answer) {
  tool_result all;
  const auto add = [&all](const std::string& words) {
    all.text.append(all.text.empty() ? "" : "\n").append(words);
  };
  const auto& parts = field(answer, "content");
  if (parts.is_array())
    for (const auto& part : parts)
      add(part_as_text(part, all.images));
  if (const auto& structured = field(answer, "structuredContent");
      !structured.is_null() &&
      (trim(all.text).empty() || !is_repeated_by(structured, parts)))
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
  auto shown = content_of(answer);
  const bool is_blank = trim(shown.text).empty();
  if (!is_true(field(answer, "isError")))
    return {is_blank ? "(no output)" : bounded(std::move(shown.text)), false,
            std::move(shown.images)};
  auto failed = failure(is_blank ? "the tool failed, and did not say why"
                                 : hidden.hidden_in(shown.text));
  failed.images = std::move(shown.images);
  return failed;
}

tool_result failure(std::string_view why) {
  return {bounded(fmt::format("{}{}",
                              why.starts_with("Error") ? "" : "Error: ", why)),
          true};
}

} // namespace troupe::core::mcp
