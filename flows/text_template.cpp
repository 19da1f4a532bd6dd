#include "flows/text_template.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "flows/lookup.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr std::size_t longest_rendering = 256 * 1024 * 1024;
constexpr std::size_t longest_hole = 260;

/// Returns the hole that `text` starts with, if any. Braces around anything
/// that is not a name, such as JSON or Go's `{{.Id}}`, are plain text.
text_template::piece hole_at(std::string_view text, bool single_brace_topic) {
  if (single_brace_topic && text.starts_with("{topic}"))
    return {"{topic}", "topic"};
  if (!text.starts_with("{{"))
    return {};
  const auto end = text.substr(0, longest_hole).find_first_of("{}\n", 2);
  if (end == std::string_view::npos || !text.substr(end).starts_with("}}"))
    return {};
  const auto name = trim(text.substr(2, end - 2));
  const auto first = static_cast<unsigned char>(name.empty() ? ' ' : name[0]);
  if (std::isalnum(first) == 0 && first != '_' && first < 0x80)
    return {};
  const auto bar = name.rfind('|');
  const bool as_json = bar != name.npos && trim(name.substr(bar + 1)) == "json";
  return {std::string{text.substr(0, end + 2)},
          std::string{as_json ? trim(name.substr(0, bar)) : name}, as_json};
}

void append(std::string& out, const value& content) {
  if (content.is_string())
    out += content.get_ref<const std::string&>();
  else
    out += to_json(content);
  if (out.size() > longest_rendering)
    throw std::length_error{"a template grows past 256 MiB when filled in"};
}

} // namespace

shared_value text_template::piece::find(const step_context& context) const {
  auto found = look_up(name, context);
  if (!found || !as_json)
    return found;
  // After `output_json`, the output stands for the value that was read.
  if (found == context.previous.text && name == "previous_output" &&
      context.previous.data)
    found = context.previous.data;
  return share(to_json(*found));
}

shared_value text_template::piece::fill(const step_context& context,
                                        const warner& warn) const {
  if (auto found = find(context))
    return found;
  warn(fmt::format("{} is not defined, so it stays as written", text));
  return share(text);
}

text_template::text_template(std::string_view written,
                             bool single_brace_topic) {
  std::size_t plain_from = 0;
  const auto plain_until = [&](std::size_t end) {
    if (end > plain_from)
      pieces_.push_back(
          {std::string{written.substr(plain_from, end - plain_from)}});
  };
  for (auto at = written.find('{'); at != std::string_view::npos;
       at = written.find('{', std::max(at + 1, plain_from))) {
    if (auto hole = hole_at(written.substr(at), single_brace_topic);
        !hole.name.empty()) {
      plain_until(at);
      plain_from = at + hole.text.size();
      pieces_.push_back(std::move(hole));
    }
  }
  plain_until(written.size());
}

text_template text_template::literal(std::string text) {
  text_template whole;
  if (!text.empty())
    whole.pieces_.push_back({std::move(text)});
  return whole;
}

text_template& text_template::operator+=(const text_template& more) {
  pieces_.insert(pieces_.end(), more.pieces_.begin(), more.pieces_.end());
  return *this;
}

std::string text_template::render(const step_context& context,
                                  const warner& warn) const {
  std::string out;
  for (const auto& next : pieces_) {
    if (next.name.empty())
      out += next.text;
    else
      append(out, *next.fill(context, warn));
  }
  return out;
}

std::string text_template::render_blanking(const step_context& context) const {
  std::string out;
  for (const auto& next : pieces_) {
    if (next.name.empty())
      out += next.text;
    else if (const auto found = next.find(context))
      append(out, *found);
  }
  return out;
}

bool text_template::reads(std::string_view variable) const {
  return std::any_of(pieces_.begin(), pieces_.end(), [&](const piece& next) {
    return root_of(next.name) == variable;
  });
}

std::string text_template::written() const {
  std::string out;
  for (const auto& next : pieces_)
    out += next.text;
  return out;
}

value render_all(const value& written, const step_context& context,
                 const warner& warn) {
  std::size_t total = 0;
  const auto render_inside = [&](auto& self, value& part) -> void {
    if (part.is_structured()) {
      for (auto& inner : part)
        self(self, inner);
    } else if (part.is_string()) {
      auto& text = part.get_ref<std::string&>();
      text = text_template{text}.render(context, warn);
      if ((total += text.size()) > longest_rendering)
        throw std::length_error{"a value grows past 256 MiB when filled in"};
    }
  };
  auto rendered = written;
  render_inside(render_inside, rendered);
  return rendered;
}

} // namespace troupe::core
