#include "flows/embedded_json.hpp"

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr auto not_found = std::string_view::npos;

/// Returns the size of the bracketed text at the start, or of the whole text if
/// the bracket is never closed.
std::size_t balanced_size(std::string_view text) {
  std::size_t depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char next = text[at];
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

} // namespace

std::optional<value> json_in(std::string_view text) {
  auto found = parse_json(text);
  if (!found)
    found = first_fenced(text);
  if (!found)
    found = first_balanced(text, "[{", [](const value&) { return true; });
  if (found && found->size() == 1 && field(*found, "items").is_array())
    return std::optional<value>{std::in_place, field(*found, "items")};
  return found;
}

std::optional<value> array_in(std::string_view text) {
  if (auto whole = parse_json(text); whole && whole->is_array())
    return whole;
  return first_balanced(text, "[",
                        [](const value& array) { return !array.empty(); });
}

} // namespace troupe::core
