#include "flows/judgement.hpp"

#include <algorithm>

#include "flows/embedded_json.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// `words` has a space before and after each word.
bool is_one_of_words(std::string_view word, std::string_view words) {
  return words.find(" " + std::string{word} + " ") != words.npos;
}

constexpr std::string_view approving_words =
    " yes pass passed passes approve approved accept accepted true ";
constexpr std::string_view rejecting_words =
    " no fail failed fails reject rejected denied false ";
/// A verdict may follow one of these, as in "Approved: no".
constexpr std::string_view verdict_labels =
    " verdict answer result decision judgement judgment conclusion assessment "
    "status approved pass passed passes ";
constexpr std::string_view hedging_words =
    " but however although except unless fail fails violates violated reject "
    "rejected ";
constexpr std::string_view negating_words =
    " not never cannot can't isn't doesn't don't didn't won't wouldn't ";

struct verdict_word {
  std::string text; ///< In lower case.
  bool is_in_capitals = false;
  std::string_view after; ///< All that lies before the next word.

  bool ends_its_line() const { return after.find('\n') != after.npos; }

  /// "No" is a verdict in "No, it leaks", and none in "No problems".
  bool ends_a_phrase() const {
    return after != "-" && after.find_first_not_of(' ') != after.npos;
  }
};

/// `prose` must end with a line break.
std::vector<verdict_word> verdict_words_in(std::string_view prose) {
  constexpr std::string_view letters =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  std::vector<verdict_word> words;
  for (auto at = prose.find_first_of(letters); at != prose.npos;) {
    auto end = prose.find_first_not_of(letters, at);
    if (prose.substr(end).starts_with("'t"))
      end += 2;
    const auto word = prose.substr(at, end - at);
    at = prose.find_first_of(letters, end);
    words.push_back({lowercase(word),
                     word.find_first_of(letters.substr(0, 26)) == word.npos,
                     prose.substr(end, at - end)});
  }
  return words;
}

struct verdict_signs {
  bool yes = false;
  bool no = false;
};

/// Looks for a verdict where one is given: at the start of a line, after a
/// label, or as the reply's last word.
class prose_verdict {
public:
  explicit prose_verdict(std::string_view prose)
      : words_(verdict_words_in(prose)), is_hedged_(has_any(hedging_words)),
        is_negated_(has_any(negating_words)) {
    for (std::size_t at = 0; at + 1 < words_.size(); ++at)
      if (words_[at].ends_its_line())
        last_line_ = at + 1;
  }

  verdict_signs signs() const {
    verdict_signs found;
    for (std::size_t at = 0; at < words_.size(); ++at) {
      found.yes = found.yes || says_yes(at);
      found.no = found.no || says_no(at);
    }
    return found;
  }

  bool has_doubts() const { return is_hedged_ || is_negated_; }

private:
  bool has_any(std::string_view wanted) const {
    return std::ranges::any_of(words_, [&](const auto& word) {
      return is_one_of_words(word.text, wanted);
    });
  }

  bool is(std::size_t at, std::string_view wanted) const {
    return at < words_.size() && is_one_of_words(words_[at].text, wanted);
  }

  bool stands_alone(std::size_t at) const {
    const auto& word = words_[at];
    return word.after.find('?') == word.after.npos &&
           !is(at + 1, word.ends_its_line() ? "" : " or ") &&
           (word.ends_a_phrase() || (word.is_in_capitals && word.text != "no"));
  }

  bool follows_a_label(std::size_t at) const {
    return at > 0 &&
           ((is(at - 1, verdict_labels) && words_[at - 1].ends_a_phrase()) ||
            (is(at - 1, " is ") && is(at - 2, verdict_labels)));
  }

  bool starts_a_line(std::size_t at) const {
    return at == 0 || words_[at - 1].ends_its_line();
  }

  bool is_last(std::size_t at) const { return at + 1 == words_.size(); }

  bool says_no(std::size_t at) const {
    if (is(at, negating_words))
      return is(at + 1, " approved approve pass accepted accept acceptable ");
    return is(at, rejecting_words) && stands_alone(at) &&
           (starts_a_line(at) || follows_a_label(at) ||
            (is_last(at) &&
             (words_[at - 1].ends_a_phrase() || is(at, " fails rejected "))));
  }

  bool says_yes(std::size_t at) const {
    if (!is(at, approving_words) || !stands_alone(at))
      return false;
    // "Approved: maybe" is a label and its value. "PASS: it is short" is not.
    const auto& word = words_[at];
    const bool gives_a_reason =
        word.is_in_capitals && word.text.starts_with("pass");
    if (is(at, verdict_labels) &&
        ((word.after.find_first_of(":=") != word.after.npos &&
          !gives_a_reason) ||
         (is(at + 1, rejecting_words) && stands_alone(at + 1))))
      return false;
    if (follows_a_label(at))
      return true;
    if (at == 0 || at == last_line_)
      return !is_hedged_ ||
             (at == 0 && words_[at].text != "yes" && words_[at].is_in_capitals);
    if (!is_last(at))
      return false;
    // A sentence of its own counts, and so does "The output passes".
    return words_[at - 1].after.find_first_of(".!") != std::string_view::npos
               ? !is_hedged_
               : is(at, " approved passes ") && !has_doubts() &&
                     !has_any(" no if ");
  }

  std::vector<verdict_word> words_;
  bool is_hedged_;
  bool is_negated_;
  std::size_t last_line_ = 0; ///< The index of that line's first word.
};

} // namespace

value judgement_schema() {
  return {
      {"type", "object"},
      {"properties",
       {{"approved", {{"type", "boolean"}}}, {"reason", {{"type", "string"}}}}},
      {"required", value::array({"approved", "reason"})},
      {"additionalProperties", false}};
}

std::optional<judgement> read_judgement(std::string_view reply) {
  verdict_signs signs;
  std::string reason{trim(reply)};
  std::string prose;
  std::optional<std::size_t> after_inline_yes;
  for (const auto& json : find_json(reply).whole) {
    const auto said = lowercase(trim(to_text(field(json.content, "approved"))));
    const bool yes = is_one_of_words(said, " true yes ");
    if (!yes && !is_one_of_words(said, " false no "))
      continue;
    const auto from = static_cast<std::size_t>(json.text.data() - reply.data());
    prose.append(reply.substr(0, from)).push_back('\n');
    reply.remove_prefix(from + json.text.size());
    (yes ? signs.yes : signs.no) = true;
    if (yes && json.place == json_place::in_prose)
      after_inline_yes = prose.size();
    if (const auto why = text_field(json.content, "reason"); !why.empty())
      reason = why;
  }
  prose.append(reply).push_back('\n');
  // The judge may only be quoting the output, and go on to object to it.
  if (after_inline_yes &&
      prose_verdict{std::string_view{prose}.substr(*after_inline_yes)}
          .has_doubts())
    return std::nullopt;
  const auto in_prose = prose_verdict{prose}.signs();
  const bool yes = signs.yes || in_prose.yes;
  if (yes == (signs.no || in_prose.no))
    return std::nullopt;
  return judgement{yes, std::move(reason)};
}

} // namespace troupe::core
