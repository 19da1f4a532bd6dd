#include "flows/embedded_json.hpp"

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr auto not_found = std::string_view::npos;

/// Returns the size of the bracketed text at the start, or of the whole text if
/// the bracket is never closed.
std::size_t balanced_size(std::string_view text, bool ends_at_fence = false) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
    if (ends_at_fence && next == '\n' && text.substr(at + 1).starts_with("```"))
      return at;
    if (in_string && next == '\\')
      ++at;
    else if (next == '"')
      in_string = !in_string;
    else if (!in_string && (next == '[' || next == '{'))
      ++depth;
    else if (!in_string && (next == ']' || next == '}') && --depth == 0)
      return at + 1;
  }
  return text.size();
}

template <class Fits>
std::optional<value> first_balanced(std::string_view text, const char* openers,
                                    Fits fits) {
  // Without a budget, a text of nothing but openers would take quadratic time.
  auto budget = 64 * text.size() + 65536;
  for (auto at = text.find_first_of(openers); at != not_found;
       at = text.find_first_of(openers, at + 1)) {
    const auto size = balanced_size(text.substr(at));
    if (size > budget)
      break;
    budget -= size;
    if (auto parsed = parse_json(text.substr(at, size));
        parsed && fits(*parsed))
      return parsed;
  }
  return std::nullopt;
}

std::optional<value> first_fenced(std::string_view text) {
  for (auto open = text.find("```"); open != not_found;) {
    const auto start = text.find('\n', open);
    const auto close = text.find("```", start);
    if (close == not_found)
      break;
    if (auto parsed = parse_json(text.substr(start, close - start)))
      return parsed;
    open = text.find("```", close + 3);
  }
  return std::nullopt;
}

constexpr std::string_view json_fence = "```";
constexpr std::string_view json_space = " \t\r\n";
constexpr std::string_view name_letters =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

std::string_view past_any_of(std::string_view text, std::string_view letters) {
  return text.substr(std::min(text.find_first_not_of(letters), text.size()));
}

/// Whether the bracket at the start is meant to open JSON, however badly the
/// rest is written. Prose has brackets too, as in `{name}` and `[0, 1)`.
bool opens_json(std::string_view text) {
  const bool is_list = text.front() == '[';
  auto rest = past_any_of(text.substr(1), json_space);
  if (is_list)
    rest = past_any_of(rest, "0123456789.,+-eE \t\r\n");
  if (rest.empty() || std::string_view{is_list ? "\"'{[]" : "\"'}/"}.find(
                          rest.front()) != not_found)
    return true;
  if (is_list)
    return rest.starts_with("true") || rest.starts_with("false") ||
           rest.starts_with("null");
  return past_any_of(past_any_of(rest, name_letters), " ").starts_with(':');
}

json_place place_of(std::string_view text, std::size_t from, std::size_t to) {
  const auto before = text.substr(0, from).find_last_not_of(" \t");
  const auto after = text.find_first_not_of(" \t\r", to);
  return (before == not_found || text[before] == '\n') &&
                 (after == not_found || text[after] == '\n')
             ? json_place::apart
             : json_place::in_prose;
}

bool is_footnote_or_box(const value& content) {
  return content.is_array() &&
         (content.empty() ||
          (content.size() == 1 && content[0].is_number_unsigned()));
}

/// Takes the fenced block at `at` if it holds JSON. Returns where to go on.
std::size_t take_fenced(std::string_view text, std::size_t at,
                        json_findings& into) {
  const auto start = at + json_fence.size();
  const auto close = text.find(json_fence, start);
  if (close == not_found)
    return start;
  const auto inside =
      trim(past_any_of(text.substr(start, close - start), name_letters));
  auto parsed = parse_json(inside);
  if (!parsed)
    return start;
  into.whole.push_back({inside, std::move(*parsed), json_place::apart});
  return close + json_fence.size();
}

/// Takes the object or list at `at`. Returns where to go on.
std::size_t take_bracketed(std::string_view text, std::size_t at,
                           json_findings& into) {
  // No JSON holds a fence at the start of a line, so one ends a broken value.
  const auto inside = text.substr(at, balanced_size(text.substr(at), true));
  const auto end = at + inside.size();
  const auto place = place_of(text, at, end);
  if (auto parsed = parse_json(inside); !parsed) {
    if (inside.size() > into.broken.size())
      into.broken = inside;
  } else if (place != json_place::in_prose || !is_footnote_or_box(*parsed)) {
    into.whole.push_back({inside, std::move(*parsed), place});
  }
  return end;
}

} // namespace

json_findings find_json(std::string_view text) {
  json_findings found;
  text = trim(text);
  if (auto parsed = parse_json(text)) {
    found.whole.push_back({text, std::move(*parsed)});
    return found;
  }
  for (std::size_t at = 0; (at = text.find_first_of("[{`", at)) != not_found;) {
    const auto rest = text.substr(at);
    if (rest.starts_with(json_fence))
      at = take_fenced(text, at, found);
    else if (rest.front() != '`' && opens_json(rest))
      at = take_bracketed(text, at, found);
    else
      ++at;
  }
  return found;
}

const value& without_items_wrapper(const value& content) {
  const auto& items = field(content, "items");
  // NOLINTNEXTLINE(bugprone-return-const-ref-from-parameter): as `field` does.
  return content.size() == 1 && items.is_array() ? items : content;
}

std::optional<value> json_in(std::string_view text) {
  auto found = parse_json(text);
  if (!found)
    found = first_fenced(text);
  if (!found)
    found = first_balanced(text, "[{", [](const value&) { return true; });
  if (!found)
    return std::nullopt;
  return std::optional<value>{std::in_place, without_items_wrapper(*found)};
}

std::optional<value> array_in(std::string_view text) {
  if (auto whole = parse_json(text); whole && whole->is_array())
    return whole;
  return first_balanced(text, "[",
                        [](const value& array) { return !array.empty(); });
}

} // namespace troupe::core
