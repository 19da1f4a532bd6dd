#include "actors/replay.hpp"

#include <fmt/format.h>

#include "messages/values/text.hpp"
#include "providers/store/git.hpp"

namespace troupe {
namespace {

constexpr std::string_view advice = "record it again with --record";

/// Only the part round the first change: comparing megabytes would hold a
/// scheduler thread, and a long line would hide the change.
std::string difference(std::string_view before, std::string_view after) {
  const auto same = static_cast<std::size_t>(
      std::mismatch(before.begin(), before.end(), after.begin(), after.end())
          .first -
      before.begin());
  const auto from = same - std::min<std::size_t>(same, 300);
  const auto near = [&](std::string_view text) {
    return valid_utf8(
               without_cut_end(without_cut_start(text.substr(from, 1500)))) +
           "\n";
  };
  return std::string{trim(hunks_between(near(before), near(after)))};
}

} // namespace

result<void> check_prompt(const notebook& notes, const value& prompt) {
  const auto recorded = notes.replay(note_names::prompt);
  if (!recorded)
    return fail(fmt::format("the recording has no such step: {}", advice),
                fault::fatal);
  for (const auto& part : prompt.items())
    if (const auto& before = field(*recorded, part.key());
        before != part.value())
      return fail(
          fmt::format("its {} is not the one in the recording; {}\n{}",
                      part.key(), advice,
                      difference(to_text(before), to_text(part.value()))),
          fault::fatal);
  return {};
}

model_result recorded_reply(const notebook& notes, std::size_t turn) {
  if (const auto reply = notes.replay(note_names::reply(turn)))
    return reply_in(*reply);
  if (const auto refusal = notes.replay(note_names::refusal(turn)))
    return tl::unexpected{model_failure{{.message = to_text(*refusal)}}};
  return tl::unexpected{model_failure{
      {fault::fatal,
       fmt::format("the recording ends before turn {}: {}", turn, advice)}}};
}

std::optional<std::string> changed_result(const notebook& notes,
                                          const std::string& note,
                                          std::string_view tool,
                                          std::string_view result) {
  const auto recorded = notes.replay(note);
  if (!recorded || text_field(*recorded, "result") == result)
    return std::nullopt;
  return fmt::format("the result of {} is not the one in the recording:\n{}",
                     excerpt(tool),
                     difference(text_field(*recorded, "result"), result));
}

} // namespace troupe
