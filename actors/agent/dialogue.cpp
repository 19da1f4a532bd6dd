#include "actors/agent/dialogue.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "flows/prompt.hpp"
#include "messages/text/text.hpp"
#include "messages/values/earlier_replies.hpp"
#include "providers/journal/line_codec.hpp"

namespace troupe::core {
namespace {

/// A longer reply is read on another thread.
constexpr std::size_t longest_examined_on_an_actor = 16 * 1024;

/// A judge that is unclear three times will not become clear.
constexpr std::size_t retries_of_a_judge = 2;

} // namespace

dialogue::dialogue(tool_set& tools, round_handler then)
    : tools_(tools), then_(std::move(then)),
      replies_(tools.step(), [this](auto reply, reply_origin from) {
        on_reply(std::move(reply), from);
      }) {}

void dialogue::brief(chat_content prompt, shared_value persona) {
  prompt_ = std::move(prompt);
  mask(prompt_);
  persona_ = std::move(persona);
  replies_.count_restored_failures();
}

void dialogue::look_for_restored_answer(std::function<void(bool)> then) {
  auto last = replies_.last_restored();
  if (!last || !last->calls.empty())
    return then(false);
  const auto reply = std::make_shared<const model_reply>(std::move(*last));
  examine(reply, true,
          [this, reply, then = std::move(then)](answer_result read) {
            if (read) {
              replies_.count_restored_replies();
              accept(*reply, std::move(*read));
            }
            then(read.has_value());
          });
}

void dialogue::open(chat_content system, std::size_t last_round) {
  const auto& who = *ask().agent;
  last_round_ = last_round;
  menu_.emplace(tools_);
  mask(system);
  transcript_ =
      transcript::open(step().context().history,
                       ask().remembers() ? &who : nullptr, std::move(system));
  transcript_->forget(replies_.restored_forgotten());
  auto& request = transcript_->request;
  request.agent = who.id;
  request.output_schema = ask().output_schema;
  request.is_delegated = step().context().delegation != nullptr;
  menu_->read(request.messages.front());
  add({speaker::user, prompt_});
  replies_.open(transcript_);
}

void dialogue::mask(chat_content& content) const {
  const auto& all = step().plan().options.codec;
  if (const auto* codec = all ? all->for_models() : nullptr)
    for (auto& part : content.parts())
      if (codec->finds_a_secret_in(text_in(part)))
        part.text = share(codec->shown(text_in(part)));
}

void dialogue::add(chat_message message) {
  menu_->read(message);
  transcript_->add(std::move(message));
}

void dialogue::start_round(std::vector<chat_message> added) {
  ++round_;
  for (auto& message : added) {
    if (message.from == speaker::tool)
      mask(message.content);
    add(std::move(message));
  }
  if (!added.empty())
    add_notices();
  start_turn();
}

/// A notice ends the latest result. Some servers refuse a user's message there,
/// and a hosted loop is sent only results.
void dialogue::add_notices() {
  if (has_lost_processes_ && !replies_.is_next_restored()) {
    has_lost_processes_ = false;
    transcript_->add_notice(
        "\n\n[The run was stopped and resumed, so the processes that you "
        "started before then are gone. Start them again if you need them.]");
  }
  transcript_->add_notice(rounds_notice(last_round_ + 1 - round_));
}

void dialogue::start_turn() {
  const auto request = [this] {
    auto& asked = transcript_->request;
    menu_->list_in(asked.tools);
    asked.choice = ask().agent->choice;
    // A call is required only at first, or the agent could never answer.
    if (asked.choice == tool_choice::required && replies_.turn() > 0)
      asked.choice = tool_choice::automatic;
    if (asked.choice == tool_choice::automatic && round_ >= last_round_ &&
        !asked.tools.empty())
      asked.choice = tool_choice::none;
    replies_.request_reply();
  };
  tools_.has_changed() ? tools_.gather(request) : request();
}

void dialogue::on_reply(std::shared_ptr<const model_reply> reply,
                        reply_origin from) {
  if (!reply->calls.empty()) {
    has_lost_processes_ =
        has_lost_processes_ ||
        (from == reply_origin::journal && tools_.starts_a_process(*reply) &&
         step().checkpoints().lookup(
             checkpoint_names::call(replies_.turn(), 0)));
    return then_(std::move(reply));
  }
  examine(reply, from <= reply_origin::recording,
          [this, reply, from](answer_result read) {
            if (!read)
              return on_non_answer(reply, from, std::move(read.error()));
            accept(*reply, std::move(*read));
            then_(reply);
          });
}

void dialogue::examine(std::shared_ptr<const model_reply> reply,
                       bool was_stored,
                       std::function<void(answer_result)> then) {
  const bool is_long = reply->text.size() > longest_examined_on_an_actor;
  auto read = [this, was_stored, reply = std::move(reply)] {
    // Before the tools have been gathered, any name may be that of a tool.
    const auto is_a_tool = [this](std::string_view name) {
      return !transcript_ || tools_.find(name) != nullptr;
    };
    const auto is_in_prompt = [this](std::string_view text) {
      return text_of(persona_).find(text) != std::string::npos ||
             std::ranges::any_of(prompt_.parts(), [&](const chat_part& part) {
               return text_in(part).find(text) != std::string::npos;
             });
    };
    // Only release 0.1.0 stored replies without digests.
    return read_answer(*reply, {ask(), is_a_tool, is_in_prompt,
                                was_stored && reply->request_digest.empty()});
  };
  if (!is_long)
    return then(read());
  // The step does nothing else meanwhile, and the hold keeps it from ending.
  step().offload([read = std::move(read), then = std::move(then),
                  hold = step().hold_answer()](
                     const std::stop_token&) -> std::function<void()> {
    return [then, given = read()]() mutable { then(std::move(given)); };
  });
}

void dialogue::accept(const model_reply& reply, answer given) {
  answer_ = std::move(given);
  if (!answer_.warning.empty())
    step().warnings()(std::move(answer_.warning));
  if (reply.hit_token_limit)
    step().warnings()("a reply was cut short at llm.max_tokens");
  if (round_ > 1 && round_ >= last_round_)
    step().warnings()(fmt::format(
        "the agent '{}' reached its limit of {} model rounds and had to "
        "answer, so its work may be unfinished; raise max_iter if it needs "
        "more",
        ask().agent->id, ask().agent->max_iter));
}

/// A run that resumes or reuses a failed one must get past the point where that
/// one gave up. A run that reuses a successful one takes the same course, and
/// does not pay again for the items that failed in it.
bool dialogue::is_fresh_start(reply_origin from) const {
  return from == reply_origin::journal ||
         (from == reply_origin::earlier_run &&
          !step().plan().options.reused->had_succeeded());
}

bool dialogue::may_ask_again(reply_origin from) {
  if (from == reply_origin::recording)
    return replies_.is_next_recorded();
  const auto allowed =
      ask().is_judge
          ? retries_of_a_judge
          : step().definition().policy.max_retries.value_or(default_retries);
  return is_fresh_start(from) || retries_++ < allowed;
}

void dialogue::give_up(const std::shared_ptr<const model_reply>& reply,
                       const non_answer& wrong) {
  if (!ask().is_judge || wrong.correction.empty())
    return step().fail_step({.message = wrong.why});
  // The policy actor counts an unclear verdict as a no.
  answer_ = {share(wrong.words)};
  then_(reply);
}

void dialogue::on_non_answer(std::shared_ptr<const model_reply> reply,
                             reply_origin from, non_answer wrong) {
  if (wrong.correction.empty())
    return is_fresh_start(from) ? replies_.request_another()
                                : give_up(reply, wrong);
  if (!may_ask_again(from)) {
    if (from != reply_origin::earlier_run)
      return give_up(reply, wrong);
    // The earlier run may have had more retries, by being resumed.
    replies_.only_reuse_next(
        [this, reply = std::move(reply), wrong] { give_up(reply, wrong); });
  } else if (from != reply_origin::journal) {
    step().publish(events::retrying{std::move(wrong.why)});
  }
  // Servers refuse an empty message, and some refuse two in a row from a user.
  add({speaker::assistant,
       share(trim(wrong.words).empty() ? "(no answer)" : wrong.words)});
  add({speaker::user, share(std::move(wrong.correction))});
  start_turn();
}

step_outcome dialogue::close() {
  auto outcome = step_outcome::of(step_output::of(answer_.text));
  if (answer_.data)
    outcome.output.data = answer_.data;
  if (!ask().remembers() || trim(text_of(answer_.text)).empty())
    return outcome;
  const auto& earlier = step().context().history;
  const auto* who = ask().agent.get();
  history::exchange ended{
      who, std::move(prompt_), answer_.text,
      transcript_
          ? transcript_->forgotten()
          : std::max(earlier.forgotten_by(who), replies_.restored_forgotten())};
  const bool hands_on = transcript_ && transcript_->close(ended);
  // A model knows a tool by its address, and a served tool goes with this step.
  if (hands_on && step().access() != nullptr &&
      !step().access()->served.empty())
    transcript_->request.prepared = nullptr;
  outcome.history =
      earlier.with(std::move(ended), hands_on ? transcript_ : nullptr);
  return outcome;
}

} // namespace troupe::core
