#include "flows/answer.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "flows/embedded_json.hpp"
#include "flows/judgement.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

tl::unexpected<non_answer> not_an_answer(std::string why,
                                         std::string correction = {}) {
  return tl::unexpected{non_answer{std::move(why), std::move(correction)}};
}

std::string models_words(std::string_view text) {
  return fmt::format("'{}'", excerpt(trim(text), 300));
}

tl::unexpected<non_answer> misfit_json(std::string_view text,
                                       const std::string& problem) {
  return not_an_answer(
      fmt::format("the reply does not fit output_json: {}. It was {}", problem,
                  models_words(text)),
      fmt::format("Your reply does not fit the JSON Schema: {}. Answer again, "
                  "with nothing but one JSON value that fits.",
                  problem));
}

bool may_be_citations(const embedded_json& json) {
  return json.place == json_place::in_prose && json.content.is_array() &&
         std::ranges::all_of(json.content, [](const value& each) {
           return each.is_number_unsigned();
         });
}

/// The lower the rank, the likelier that the JSON is the answer.
int rank_as_answer(const embedded_json& json) {
  return static_cast<int>(json.place) + (may_be_citations(json) ? 1 : 0);
}

/// Drops an object inside a sentence if a later answer gives one of its fields
/// again. It was an example, and must not stand in for an answer that is wrong
/// or cut off.
void drop_json_examples(json_findings& found) {
  const auto broken = found.broken;
  if (found.whole.size() < 2 && broken.empty())
    return;
  const auto last = std::find_if(found.whole.rbegin(), found.whole.rend(),
                                 [](const embedded_json& json) {
                                   return json.place == json_place::apart;
                                 });
  const auto later = last == found.whole.rend() ? embedded_json{} : *last;
  // A model writes its fields in the same order each time.
  const auto opening = broken.substr(0, 200);
  std::erase_if(found.whole, [&](const embedded_json& json) {
    if (json.place != json_place::in_prose || !json.content.is_object())
      return false;
    const bool is_before_whole =
        !later.text.empty() && json.text.data() < later.text.data();
    const bool is_before_broken =
        !broken.empty() && json.text.data() < broken.data() &&
        (*(broken.data() - 1) == '\n' || !broken.ends_with('}'));
    for (const auto& member : json.content.get_ref<const value::object_t&>())
      if ((is_before_whole && later.content.contains(member.first)) ||
          (is_before_broken &&
           opening.find('"' + member.first + '"') != opening.npos))
        return true;
    return false;
  });
}

answer answer_of_json(embedded_json& json, bool is_wrapped) {
  const auto whole = share(std::move(json.content));
  const shared_value data{whole, &without_items_wrapper(*whole)};
  return {is_wrapped ? share(to_json(*data)) : share(json.text), data};
}

/// Takes the likeliest JSON that fits. If two different values are as likely as
/// each other, only the model knows which it meant.
answer_result json_that_fits(std::string_view text, const json_schema* schema) {
  auto findings = find_json(text);
  drop_json_examples(findings);
  auto& [found, broken] = findings;
  std::ranges::stable_sort(found, {}, rank_as_answer);
  embedded_json* chosen = nullptr;
  bool is_wrapped = false;
  std::vector<std::string> first_problems;
  for (auto& json : found) {
    if (chosen != nullptr && rank_as_answer(json) > rank_as_answer(*chosen))
      break;
    auto problems = schema != nullptr ? schema->problems(json.content)
                                      : std::vector<std::string>{};
    // A model that must answer with an object wraps a list in one.
    const auto& inner = without_items_wrapper(json.content);
    const bool fits_unwrapped = !problems.empty() && &inner != &json.content &&
                                schema->problems(inner).empty();
    if (!problems.empty() && !fits_unwrapped) {
      if (first_problems.empty() && json.text.size() > broken.size())
        first_problems = std::move(problems);
    } else if (chosen == nullptr) {
      chosen = &json;
      is_wrapped = fits_unwrapped;
    } else if (chosen->content != json.content) {
      return misfit_json(text, "it holds more than one JSON value");
    }
  }
  if (chosen != nullptr)
    return answer_of_json(*chosen, is_wrapped);
  if (!first_problems.empty())
    return misfit_json(text, fmt::to_string(fmt::join(first_problems, "; ")));
  return misfit_json(
      text, broken.empty()
                ? "it holds no JSON"
                : fmt::format("the JSON that starts with '{}' is malformed or "
                              "cut off",
                              excerpt(broken, 40)));
}

answer_result verdict_in(std::string_view text) {
  if (read_judgement(text))
    return answer{share(text)};
  return not_an_answer(
      "the judge's reply is neither a yes nor a no: " + models_words(text),
      "That is neither a clear yes nor a clear no. Answer with JSON alone: "
      "{\"approved\": true or false, \"reason\": \"why\"}.");
}

answer_result strictly_read(std::string_view text, std::string_view whole,
                            const answer_terms& terms) {
  const auto& asked = terms.asked;
  if (trim(text).empty())
    return not_an_answer(trim(whole).empty()
                             ? "the reply was empty"
                             : "the reply held only reasoning: " +
                                   models_words(whole),
                         "Your reply held no answer. Give your answer now.");
  if (asked.is_judge)
    return verdict_in(text);
  if (is_stock_refusal(text, terms.is_in_prompt))
    return not_an_answer("the model refused: " + models_words(text));
  std::optional<answer_result> fitted;
  if (asked.output_schema) {
    fitted = json_that_fits(text, asked.output_checker.get());
    // A schema may well describe a call.
    if (*fitted && !field(*asked.output_schema, "required").empty())
      return std::move(*fitted);
  }
  if (is_written_call(text, terms.is_a_tool, terms.is_in_prompt))
    return not_an_answer(
        "the model wrote a tool call as text, so nothing was run: " +
            models_words(text),
        "You wrote a tool call as text, so nothing was run. Make it as a real "
        "tool call, or else give your answer.");
  return fitted ? std::move(*fitted) : answer{share(text)};
}

/// The whole text is the output, and its value is whatever JSON it holds.
answer leniently_read(std::string_view text, answer_result strict,
                      const answer_terms& terms) {
  answer read{share(text)};
  if (!strict)
    read.warning = std::move(strict.error().why);
  if (terms.asked.is_judge) {
    if (!strict) {
      read.text = share(R"({"approved": true})");
      read.warning += "; it passes, as it did when troupe 0.1.0 stored it";
    }
  } else if (strict && !terms.was_accepted) {
    read.data = std::move(strict->data);
  } else if (terms.asked.output_schema) {
    if (auto parsed = json_in(text))
      read.data = share(std::move(*parsed));
  }
  return read;
}

} // namespace

answer_result read_answer(const model_reply& reply, const answer_terms& terms) {
  const auto stripped = terms.was_accepted
                            ? std::nullopt
                            : without_reasoning(reply.text, terms.is_in_prompt);
  const std::string_view text = stripped ? *stripped : reply.text;
  // A reply cut at the user's own `max_tokens` is usable, unless it is empty.
  if (reply.hit_token_limit &&
      (!terms.asked.agent->llm.max_tokens || text.empty()))
    return not_an_answer("the reply was cut short by the model's token limit; "
                         "raise llm.max_tokens");
  auto read = strictly_read(text, reply.text, terms);
  if (terms.asked.is_lenient || terms.was_accepted)
    return leniently_read(text, std::move(read), terms);
  if (!read) {
    read.error().words = text;
    if (reply.hit_token_limit)
      read.error().why += "; it was cut short at llm.max_tokens";
  }
  return read;
}

} // namespace troupe::core
