#include "flows/reply_text.hpp"

#include <algorithm>
#include <array>

#include "flows/embedded_json.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr auto no_match = std::string_view::npos;

struct reasoning_tags {
  std::string_view open;
  std::string_view close;
  /// People also ask for this tag, as the markup of an answer.
  bool may_be_markup = false;
};

constexpr std::array<reasoning_tags, 9> known_reasoning_tags{{
    {"<think>", "</think>"},
    {"<thinking>", "</thinking>", true},
    {"<thought>", "</thought>", true},
    {"<reasoning>", "</reasoning>", true},
    {"<seed:think>", "</seed:think>"},
    {"[THINK]", "[/THINK]"},
    {"◁think▷", "◁/think▷"},
    {"<|begin_of_thought|>", "<|end_of_thought|>"},
    {"<|channel|>analysis<|message|>", "<|channel|>final<|message|>"},
}};

/// Finds a tag that is in use: not in code or quotes, and not a word of a
/// sentence. `from` must lie outside code.
std::size_t find_used_tag(std::string_view text, std::string_view tag,
                          std::size_t from) {
  std::size_t ticks = 0;
  for (auto at = text.find(tag, from); at != no_match;
       at = text.find(tag, at + 1)) {
    ticks += static_cast<std::size_t>(
        std::ranges::count(text.substr(from, at - from), '`'));
    from = at;
    const char before = at == 0 ? '\n' : text[at - 1];
    const auto end = at + tag.size();
    const char after = end == text.size() ? '\n' : text[end];
    const bool has_its_own_line = before == '\n' && after == '\n';
    const bool starts_a_sentence =
        at >= 2 && before == ' ' &&
        std::string_view{".?!"}.find(text[at - 2]) != no_match;
    const bool is_a_word =
        !starts_a_sentence &&
        std::string_view{" \"'(`"}.find(before) != no_match &&
        std::string_view{" \"'),.;:`"}.find(after) != no_match;
    // Reasoning may leave a stray backtick, so a lone closing tag that ends a
    // paragraph is not held to the count.
    if (!is_a_word &&
        (ticks % 2 == 0 ||
         (has_its_own_line && text.substr(end).starts_with("\n\n"))))
      return at;
  }
  return no_match;
}

/// Finds a tag that is in use, and is no part of the JSON that the text holds.
std::size_t find_tag_outside_json(std::string_view text, std::string_view tag,
                                  const json_findings& found) {
  auto at = find_used_tag(text, tag, 0);
  while (at != no_match) {
    const char* place = text.data() + at;
    const auto holder = std::ranges::partition_point(
        found.whole, [place](const embedded_json& json) {
          return json.text.data() + json.text.size() <= place;
        });
    if (holder == found.whole.end() || holder->text.data() > place)
      break;
    at = find_used_tag(
        text, tag,
        static_cast<std::size_t>(holder->text.data() - text.data()) +
            holder->text.size());
  }
  return at;
}

std::optional<std::string> without_blocks(std::string_view text,
                                          const reasoning_tags& tags) {
  text = trim(text);
  const auto whole = text;
  if (!tags.may_be_markup && !text.starts_with(tags.open))
    if (const auto close =
            find_tag_outside_json(text, tags.close, find_json(text));
        close != no_match && text.substr(0, close).find(tags.open) == no_match)
      text = trim(text.substr(close + tags.close.size()));
  while (text.starts_with(tags.open)) {
    const auto close = text.find(tags.close);
    text =
        close == no_match ? "" : trim(text.substr(close + tags.close.size()));
  }
  const auto embedded =
      text.find(tags.open) == no_match ? json_findings{} : find_json(text);
  std::string kept;
  while (!tags.may_be_markup && !parse_json(kept.empty() ? text : "")) {
    const auto open = find_tag_outside_json(text, tags.open, embedded);
    const auto close = text.find(tags.close, open);
    if (close == no_match) {
      // A block that starts a line and is never closed runs to the end. With a
      // space after it, the tag is the subject of a sentence.
      if (open != no_match && (open == 0 || text[open - 1] == '\n') &&
          !text.substr(open + tags.open.size()).starts_with(' '))
        text = text.substr(0, open);
      break;
    }
    kept.append(text.substr(0, open));
    text.remove_prefix(close + tags.close.size());
  }
  kept.append(text);
  if (kept.size() == whole.size())
    return std::nullopt;
  return std::string{trim(kept)};
}

/// The marks that models' chat templates put before a call.
constexpr std::array<std::string_view, 14> written_call_marks{
    "<tool_call",     "<tool_use",          "<function_call", "<function=",
    "<invoke name",   "<minimax:tool_call", "[TOOL_CALLS]",   "[TOOL_REQUEST]",
    "<|python_tag|>", "<|tool_call",        "<｜tool▁call",   "<TOOLCALL>",
    "to=functions.",  "```tool_c"};

using tool_test = std::function<bool(std::string_view)>;

bool is_call_in_json(const value& content, const tool_test& is_a_tool) {
  if (content.is_array())
    return !content.empty() && is_call_in_json(content[0], is_a_tool);
  for (const auto* wrapper :
       {"function", "function_call", "tool_call", "tool_calls"})
    if (field(content, wrapper).is_structured())
      return is_call_in_json(field(content, wrapper), is_a_tool);
  if (content.is_object() && content.size() == 1)
    for (const auto& [name, given] : content.get_ref<const value::object_t&>())
      // A word such as `process` may as well be a key of the answer.
      if (given.is_object() && name.find('_') != no_match && is_a_tool(name))
        return true;
  const auto has_arguments = std::ranges::any_of(
      std::array{"arguments", "parameters", "args", "params", "input",
                 "tool_input", "action_input"},
      [&](const char* name) { return !field(content, name).is_null(); });
  return has_arguments &&
         std::ranges::any_of(
             std::array{"name", "tool", "tool_name", "function", "action"},
             [&](const char* name) {
               auto tool = text_field(content, name);
               // OpenAI's models see their tools in this namespace.
               if (tool.starts_with("functions."))
                 tool.remove_prefix(tool.find('.') + 1);
               return !tool.empty() && is_a_tool(tool);
             });
}

/// As in `[read_file(path="a")]`, `read_file{"path": "a"}` and `<read_file>`.
/// A tag that the prompt asks for is markup, and `process(data)` is source
/// code: a call gives values.
bool is_call_in_code(std::string_view text, const tool_test& is_a_tool,
                     const prompt_search& is_in_prompt) {
  const bool is_tag = text.starts_with('<');
  const auto start = std::min(text.find_first_not_of("[<`"), text.size());
  const auto end = text.find_first_of(is_tag ? "> " : "({ \n", start);
  return end != no_match && end > start &&
         (is_tag || text[end] == '(' || text[end] == '{') &&
         std::string_view{")}]>`"}.find(text.back()) != no_match &&
         is_a_tool(text.substr(start, end - start)) &&
         (is_tag
              ? !is_in_prompt(text.substr(0, end))
              : text[end] == '{' || text.substr(end).starts_with("()") ||
                    text.find_first_of("=:\"'./0123456789", end) != no_match);
}

/// Removes the first of the phrases that the text starts with.
bool drop_phrase(std::string_view& text,
                 std::initializer_list<std::string_view> phrases) {
  for (const auto phrase : phrases)
    if (text.starts_with(phrase)) {
      text.remove_prefix(phrase.size());
      return true;
    }
  return false;
}

/// Whether JSON that is malformed or cut off begins as a call does. A server
/// passes on as text the very calls that it cannot parse.
bool opens_as_a_call(std::string_view broken, const tool_test& is_a_tool) {
  std::string bare;
  for (const char next : broken.substr(0, 200))
    if (std::string_view{" \t\r\n\"'[{"}.find(next) == no_match)
      bare += next;
  std::string_view rest = bare;
  drop_phrase(rest, {"type:function,"});
  drop_phrase(rest, {"function:"});
  if (!drop_phrase(rest, {"name:", "tool:"}))
    return false;
  const auto tool = rest.substr(0, rest.find(','));
  rest.remove_prefix(tool.size());
  return drop_phrase(rest, {",arguments:", ",parameters:", ",args:"}) &&
         is_a_tool(tool);
}

/// As in `Action: read_file`, with `Action Input: ...` on the next line.
bool is_call_in_react_form(std::string_view text, const tool_test& is_a_tool,
                           const prompt_search& is_in_prompt) {
  constexpr std::string_view action = "Action:";
  const auto input = text.rfind("\nAction Input:");
  if (input == no_match || text.find("Final Answer:", input) != no_match)
    return false;
  const auto before = text.substr(0, input);
  const auto at = before.rfind(action);
  return at != no_match && is_a_tool(trim(before.substr(at + action.size()))) &&
         !is_in_prompt("Action Input");
}

} // namespace

std::optional<std::string>
without_reasoning(std::string_view text, const prompt_search& is_in_prompt) {
  std::optional<std::string> shorter;
  for (const auto& tags : known_reasoning_tags) {
    if (text.find(tags.open) == no_match && text.find(tags.close) == no_match)
      continue;
    if (parse_json(text) || (tags.may_be_markup && is_in_prompt(tags.open)))
      continue;
    if (auto rest = without_blocks(text, tags))
      text = shorter.emplace(std::move(*rest));
  }
  return shorter;
}

bool is_written_call(std::string_view text, const tool_test& is_a_tool,
                     const prompt_search& is_in_prompt) {
  text = trim(text);
  for (const auto mark : written_call_marks)
    if (text.find(mark) != no_match &&
        find_used_tag(text, mark, 0) != no_match && !parse_json(text) &&
        !is_in_prompt(mark))
      return true;
  if (is_call_in_code(text, is_a_tool, is_in_prompt) ||
      is_call_in_react_form(text, is_a_tool, is_in_prompt))
    return true;
  if (text.find('{') == no_match)
    return false;
  // A model stops soon after a call, while an explanation goes on.
  constexpr std::size_t most_after_a_call = 80;
  const auto found = find_json(text);
  // Further in, it may be source code.
  const auto opening = text.substr(0, text.find_first_of("[{"));
  if ((trim(opening).empty() || trim(opening) == "```" ||
       trim(opening) == "```json") &&
      found.broken.data() == text.data() + opening.size() &&
      opens_as_a_call(found.broken, is_a_tool))
    return true;
  return std::ranges::any_of(found.whole, [&](const embedded_json& json) {
    const auto end = static_cast<std::size_t>(json.text.data() - text.data()) +
                     json.text.size();
    return text.size() - end <= most_after_a_call &&
           is_call_in_json(json.content, is_a_tool);
  });
}

bool is_stock_refusal(std::string_view text,
                      const prompt_search& is_in_prompt) {
  text = trim(text);
  if (text.size() > 120 || (!text.starts_with('I') && !text.starts_with('S')))
    return false;
  // Punctuation varies, and so do apostrophes.
  std::string letters;
  for (const char next : lowercase(text))
    if (next >= 'a' && next <= 'z')
      letters += next;
  std::string_view rest = letters;
  drop_phrase(rest, {"imsorry", "iamsorry", "sorry", "iapologize"});
  drop_phrase(rest, {"but"});
  if (!drop_phrase(rest, {"icannot", "icant", "iwont", "iwillnot", "imunableto",
                          "iamunableto", "imnotableto", "iamnotableto"}) ||
      !drop_phrase(rest,
                   {"helpyouwith", "helpwith", "assistyouwith", "assistwith",
                    "complywith", "fulfill", "fulfil", "do"}) ||
      !drop_phrase(rest, {"that", "this", "your"}))
    return false;
  drop_phrase(rest, {"request"});
  return rest.empty() && !is_in_prompt(text.substr(0, text.size() - 1));
}

} // namespace troupe::core
