#include "flows/condition.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

constexpr auto nowhere = std::string_view::npos;

constexpr std::array<std::string_view, 9> operators{
    ">=", "<=", "==", "!=", ">", "<", " not in ", " in ", " contains "};

/// Finds the leftmost operator outside holes and outside a quoted left side.
std::pair<std::size_t, std::string_view> find_operator(std::string_view text) {
  std::size_t at = 0;
  if (text.starts_with('\'') || text.starts_with('"'))
    at = text.find(text.front(), 1) + 1;
  for (; at < text.size(); ++at) {
    const auto rest = text.substr(at);
    if (rest.starts_with("{{"))
      at += rest.substr(0, 260).find("}}") + 1;
    for (const auto known : operators)
      if (rest.starts_with(known))
        return {at, known};
  }
  return {nowhere, {}};
}

std::string operand(const text_template& side, const step_context& context) {
  const auto filled = side.render_blanking(context);
  auto text = trim(filled);
  if (text.size() >= 2 && text.front() == text.back() &&
      (text.front() == '\'' || text.front() == '"'))
    text = text.substr(1, text.size() - 2);
  return std::string{text};
}

/// Extended precision keeps apart 64-bit ids, which a `double` would merge.
std::optional<long double> decimal(const std::string& text) {
  const auto number = to_number(trim(text));
  if (number && text.find_first_of(".eE") == nowhere)
    return std::strtold(text.c_str(), nullptr);
  return number;
}

bool is_word_character(char next) {
  const auto byte = static_cast<unsigned char>(next);
  return byte < 0x80 && (std::isalnum(byte) != 0 || byte == '_');
}

bool ends_in_word_character(std::string_view text) {
  return !text.empty() && is_word_character(text.back());
}

} // namespace

condition::condition(std::string_view written) : written_(trim(written)) {
  auto text = trim(written);
  for (; text.starts_with("not "); text = trim(text.substr(4)))
    negated_ = !negated_;
  const auto [at, found] = find_operator(text);
  operator_ = trim(found);
  left_ = text_template{trim(text.substr(0, at))};
  if (at != nowhere)
    right_ = text_template{trim(text.substr(at + found.size()))};
}

result<bool> condition::holds(const step_context& context,
                              const warner& warn) const {
  const auto left = operand(left_, context);
  const auto right = operand(right_, context);
  const auto x = decimal(left);
  const auto y = decimal(right);
  bool is_true = false;
  if (operator_.empty()) {
    is_true = !left.empty() && lowercase(left) != "false";
  } else if (operator_ == "contains") {
    is_true = lowercase(left).find(lowercase(right)) != nowhere;
  } else if (operator_.ends_with("in")) {
    is_true = (lowercase(right).find(lowercase(left)) != nowhere) ==
              (operator_ == "in");
  } else if (operator_ == "==" || operator_ == "!=") {
    is_true = (x && y ? *x == *y : left == right) == (operator_ == "==");
  } else if (left.empty() || right.empty()) {
    warn(fmt::format("one side of '{}' is empty, so the comparison is false",
                     written_));
  } else if (!x || !y) {
    return fail(fmt::format("'{}' compares numbers, but its sides are '{}' and "
                            "'{}'",
                            written_, excerpt(left), excerpt(right)));
  } else {
    is_true = *x == *y ? operator_.ends_with('=')
                       : (*x > *y) == operator_.starts_with('>');
  }
  return is_true != negated_;
}

std::string condition::likely_mistake() const {
  for (const auto& piece : left_.pieces())
    if (piece.name.find_first_of("<>=") != nowhere)
      return "only a name goes inside the braces, as in {{score}} > 80";
  if (operator_.empty() && left_.pieces().size() > 1)
    return "it has no operator, so it is always true; the operators are ==, "
           "!=, "
           "<, <=, >, >=, in and contains";
  const auto right = right_.written();
  for (const std::string_view joiner : {" and ", " or ", " && ", " || "})
    if (right.find("{{", right.find(joiner)) != nowhere)
      return "a condition has no 'and' or 'or'; nest two 'if' steps";
  return {};
}

bool mentions(std::string_view text, std::string_view phrase) {
  const auto lowered = lowercase(text);
  const auto wanted = lowercase(trim(phrase));
  const std::string_view all = lowered;
  for (auto at = wanted.empty() ? nowhere : all.find(wanted); at != nowhere;
       at = all.find(wanted, at + 1)) {
    const auto end = at + wanted.size();
    auto before = all.substr(0, at);
    if (ends_in_word_character(before) ||
        (end < all.size() && is_word_character(all[end])))
      continue;
    // Markdown's stars are skipped too, as in "**not** approved".
    before = before.substr(0, before.find_last_not_of(" \t\r\n*") + 1);
    if (!before.ends_with("not") ||
        ends_in_word_character(before.substr(0, before.size() - 3)))
      return true;
  }
  return false;
}

} // namespace troupe::core
