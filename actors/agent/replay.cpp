#include "actors/agent/replay.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/workspace/patch.hpp"

namespace troupe::core {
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

void move_folder(std::string& json, const std::string& from,
                 const std::string& to) {
  const auto spelt = [](const std::string& path) {
    const auto in_quotes = to_json(path);
    return in_quotes.substr(1, in_quotes.size() - 2);
  };
  const auto before = spelt(from);
  const auto after = spelt(to);
  for (std::size_t at = 0;
       before.size() > 1 && (at = json.find(before, at)) != json.npos;) {
    const auto next = static_cast<unsigned char>(json[at + before.size()]);
    const bool is_whole = std::isalnum(next) == 0 && next != '_' && next != '-';
    if (is_whole)
      json.replace(at, before.size(), after);
    at += is_whole ? after.size() : before.size();
  }
}

} // namespace

result<void> check_prompt(const checkpoints& checkpoints, const value& prompt) {
  const auto recorded =
      checkpoints.lookup_in_recording(checkpoint_names::prompt);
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

model_result recorded_reply(const checkpoints& checkpoints, std::size_t turn,
                            const std::string& workspace) {
  if (const auto checkpoint =
          checkpoints.lookup_in_recording(checkpoint_names::reply(turn))) {
    auto reply = reply_in(*checkpoint);
    if (const auto before =
            checkpoints.lookup_in_recording(checkpoint_names::workspace);
        before && !workspace.empty())
      for (auto& call : reply.calls)
        move_folder(call.arguments, to_text(*before), workspace);
    return reply;
  }
  if (const auto refusal =
          checkpoints.lookup_in_recording(checkpoint_names::refusal(turn)))
    return tl::unexpected{model_failure{{.message = to_text(*refusal)}}};
  return tl::unexpected{model_failure{
      {fault::fatal,
       fmt::format("the recording ends before turn {}: {}", turn, advice)}}};
}

std::optional<std::string> changed_result(const checkpoints& checkpoints,
                                          const std::string& checkpoint,
                                          std::string_view tool,
                                          std::string_view result) {
  const auto recorded = checkpoints.lookup_in_recording(checkpoint);
  if (!recorded || text_field(*recorded, "result") == result)
    return std::nullopt;
  return fmt::format("the result of {} is not the one in the recording:\n{}",
                     excerpt(tool),
                     difference(text_field(*recorded, "result"), result));
}

} // namespace troupe::core
