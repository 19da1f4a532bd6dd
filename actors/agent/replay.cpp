#include "actors/agent/replay.hpp"

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/workspace/patch.hpp"

namespace troupe::core {
namespace {

constexpr std::string_view advice = "record it again with --record";

/// The diff covers only the text round the first change, because a long line
/// would hide the change. This function loads libgit2, so no actor may call it.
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

/// Replaces the folder `from` in JSON text, except where it is the start of a
/// longer name.
void replace_folder(std::string& json, const std::string& from,
                    const std::string& to) {
  const auto escaped = [](const std::string& path) {
    const auto in_quotes = to_json(path);
    return in_quotes.substr(1, in_quotes.size() - 2);
  };
  const auto before = escaped(from);
  const auto after = escaped(to);
  for (std::size_t at = 0;
       before.size() > 1 && (at = json.find(before, at)) != json.npos;) {
    const auto next = static_cast<unsigned char>(json[at + before.size()]);
    const bool is_whole = std::isalnum(next) == 0 && next != '_' && next != '-';
    if (is_whole)
      json.replace(at, before.size(), after);
    at += is_whole ? after.size() : before.size();
  }
}

/// Some tools say more than they did in release 0.1.0, whose recordings should
/// draw no warning for that.
bool only_says_more(std::string_view tool, std::string_view recorded,
                    std::string_view result) {
  if (tool == "read_file")
    return recorded.empty() && result == "(empty file)";
  // A result that was cut has gained a line, which names the kept output.
  constexpr std::string_view kept = " for read_file and grep]";
  if (const auto note = result.find(kept); note != result.npos)
    return recorded ==
           std::string{result.substr(0, result.rfind('\n', note))}.append(
               result.substr(note + kept.size()));
  return (tool == "str_replace" || tool == "write_file") &&
         recorded == result.substr(0, result.find('\n'));
}

void check_recorded_prompt(step_actor& step, const shared_value& prompt,
                           const std::function<void()>& then) {
  const auto recorded =
      step.checkpoints().lookup_in_recording(checkpoint_names::prompt);
  if (!recorded)
    return step.fail_step(
        {fault::fatal,
         fmt::format("the recording has no such step: {}", advice)});
  for (const auto& part : prompt->items())
    if (field(*recorded, part.key()) != part.value())
      return step.offload([&step, recorded, prompt, name = part.key()](
                              const std::stop_token&) -> std::function<void()> {
        error why{fault::fatal,
                  fmt::format("its {} is not the one in the recording; {}\n{}",
                              name, advice,
                              difference(to_text(field(*recorded, name)),
                                         to_text(field(*prompt, name))))};
        return [&step, why = std::move(why)] { step.fail_step(why); };
      });
  then();
}

} // namespace

void check_prompt(step_actor& step, const shared_value& persona,
                  const chat_content& prompt,
                  const std::function<void()>& then) {
  const auto& options = step.plan().options;
  if (!options.recorded && !options.replayed)
    return then();
  // Only what the workflow's author wrote is compared. The words that troupe
  // adds, such as a judge's schema, may change from one release to the next.
  const auto& asked = step.kind<steps::ask>();
  const auto whole = share(
      {{"persona", *persona},
       {"prompt", joined_text(prompt) + asked.outline.written()},
       {"output_json",
        asked.output_schema && !asked.is_judge ? *asked.output_schema : ""}});
  if (options.recorded)
    step.checkpoints().record(checkpoint_names::prompt, whole);
  options.replayed ? check_recorded_prompt(step, whole, then) : then();
}

void record_workspace(step_actor& step, const std::string& workspace) {
  // Every provider accepts the usual path, so a replay needs to replace only a
  // different one.
  if (step.plan().options.recorded && workspace != workspace_prefix)
    step.checkpoints().record(checkpoint_names::workspace, share(workspace));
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
        replace_folder(call.arguments, to_text(*before), workspace);
    return reply;
  }
  if (const auto refusal =
          checkpoints.lookup_in_recording(checkpoint_names::refusal(turn)))
    return tl::unexpected{model_failure{{.message = to_text(*refusal)}}};
  return tl::unexpected{model_failure{
      {fault::fatal,
       fmt::format("the recording ends before turn {}: {}", turn, advice)}}};
}

shared_value changed_call(const checkpoints& checkpoints,
                          const std::string& checkpoint, std::string_view tool,
                          std::string_view result) {
  auto recorded = checkpoints.lookup_in_recording(checkpoint);
  if (!recorded || text_field(*recorded, "result") == result ||
      only_says_more(tool, text_field(*recorded, "result"), result))
    return nullptr;
  return recorded;
}

void warn_of_changed_result(step_actor& step, std::string_view tool,
                            shared_value recorded, shared_value result,
                            std::function<void()> then) {
  step.offload([&step, name = excerpt(tool), recorded = std::move(recorded),
                result = std::move(result), then = std::move(then)](
                   const std::stop_token&) -> std::function<void()> {
    auto warning = fmt::format(
        "the result of {} is not the one in the recording:\n{}", name,
        difference(text_field(*recorded, "result"), text_of(result)));
    return [&step, then, warning = std::move(warning)] {
      step.warnings()(warning);
      then();
    };
  });
}

} // namespace troupe::core
