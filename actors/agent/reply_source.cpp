#include "actors/agent/reply_source.hpp"

#include "actors/agent/replay.hpp"
#include "flows/overflow.hpp"
#include "flows/prompt.hpp"
#include "messages/values/workspace_prefix.hpp"

namespace troupe::core {

void reply_source::check_prompt(const shared_value& prompt,
                                const std::function<void()>& then) {
  const auto& options = step_.plan().options;
  if (!options.recorded && !options.replayed)
    return then();
  // The persona leaves out the workspace, whose path differs between machines.
  const auto whole =
      share({{"persona",
              system_prompt(agent(), step_.context(), "", step_.warnings())},
             {"prompt", *prompt},
             {"output_json", ask().output_schema ? *ask().output_schema : ""}});
  if (options.recorded)
    step_.checkpoints().record(checkpoint_names::prompt, whole);
  options.replayed ? check_recorded_prompt(step_, whole, then) : then();
}

std::optional<model_reply> reply_source::restored_answer() const {
  if (!step_.plan().options.resumed)
    return std::nullopt;
  shared_value last;
  for (std::size_t turn = 1;
       auto next = step_.checkpoints().lookup(checkpoint_names::reply(turn));
       ++turn)
    last = std::move(next);
  if (auto reply = reply_in(last ? *last : value{});
      last && reply.calls.empty() && !is_unusable(reply))
    return reply;
  return std::nullopt;
}

void reply_source::open(const tool_set& tools, const std::string& workspace) {
  request_->tools.reserve(tools.all().size());
  for (const auto& offered : tools.all())
    request_->tools.push_back(offered.spec);
  request_->agent = agent().id;
  request_->choice = agent().choice;
  request_->output_schema = ask().output_schema;
  // Every provider accepts the usual workspace path, so a replay needs to
  // replace only a different one.
  if (step_.plan().options.recorded && !workspace.empty() &&
      workspace != workspace_prefix)
    step_.checkpoints().record(checkpoint_names::workspace, share(workspace));
}

void reply_source::request_reply(std::vector<chat_message> added,
                                 reply_handler then) {
  if (++turn_ > 1) {
    std::ranges::move(added, std::back_inserter(request_->messages));
    return fetch(std::move(then));
  }
  request_->messages = std::move(added);
  const auto& loops = step_.plan().hosted_sessions;
  if (agent().run_on.name.empty() || !loops)
    return fetch(std::move(then));
  // A hosted loop needs its session before the first turn. This is no `await`:
  // the session must be closed when the step ends, and the callback runs again,
  // with a failure, if the session breaks between turns.
  step_.at_the_end(loops->attend(
      *request_, [this, back = step_.continuation_poster(),
                  then = std::move(then)](const result<void>& session) {
        back([this, then, session] {
          session ? fetch(then) : step_.fail_step(session.error());
        });
      }));
}

void reply_source::fetch(reply_handler then) {
  const auto& options = step_.plan().options;
  // A stored reply goes through the mailbox, or a long conversation would be
  // one deep recursion.
  if (const auto stored = options.resumed ? step_.checkpoints().lookup(
                                                checkpoint_names::reply(turn_))
                                          : nullptr)
    if (auto reply = std::make_shared<const model_reply>(reply_in(*stored));
        !is_unusable(*reply))
      return step_.yield([this, reply = std::move(reply),
                          then = std::move(then)] { deliver(reply, then); });
  if (options.replayed)
    return step_.yield([this, then = std::move(then)] {
      on_model(recorded_reply(step_.checkpoints(), turn_, workspace_of(step_)),
               then);
    });
  // The model gate reads the request only until it answers, so the request is
  // shared and not copied.
  step_.call_model(agent(), request_);
}

void reply_source::on_model(model_result reply, const reply_handler& then) {
  if (reply)
    deliver(publish(std::move(*reply)), then);
  else
    on_failure(std::move(reply.error()));
}

void reply_source::on_failure(model_failure failure) {
  auto& why = failure.why;
  step_.plan().agents.at(&agent()).meter->add(failure.usage, 0);
  if (failure.kind == model_error_kind::context_overflow) {
    if (const auto cut = shorten(request_->messages); cut.bytes > 0) {
      step_.publish(cut);
      return step_.call_model(agent(), request_);
    }
    why.message.insert(0, "context overflow, with nothing left to shorten: ");
  }
  if (why.kind != fault::fatal) {
    why.kind = fault::refused;
    if (step_.plan().options.recorded)
      step_.checkpoints().record(checkpoint_names::refusal(turn_),
                                 share(why.message));
  }
  step_.fail_step(why);
}

/// A step that was stopped by a time limit or by a sibling's failure may still
/// be skipped. Its replay must fail here with a refusal, which can be skipped
/// too.
void reply_source::on_stop() {
  if (step_.plan().options.recorded)
    for (const auto turn : {turn_, turn_ + 1})
      step_.checkpoints().record(checkpoint_names::refusal(turn),
                                 share("it was stopped here in the recording"));
}

std::shared_ptr<const model_reply> reply_source::publish(model_reply reply) {
  const auto& planned = step_.plan().agents.at(&agent());
  if (planned.model)
    planned.meter->add(reply.usage);
  auto shared = std::make_shared<const model_reply>(std::move(reply));
  step_.publish(
      events::model_answered{planned.model_name, agent().id, turn_, shared});
  return shared;
}

void reply_source::deliver(std::shared_ptr<const model_reply> reply,
                           const reply_handler& then) {
  if (is_unusable(*reply))
    return step_.fail_step({.message = "the reply was cut short by the model's "
                                       "token limit; raise llm.max_tokens"});
  // A call is required only on the first turn, or the agent could never answer.
  if (request_->choice == tool_choice::required)
    request_->choice = tool_choice::automatic;
  then(std::move(reply));
}

/// A reply cut at the user's own `max_tokens` is usable, unless it is empty.
bool reply_source::is_unusable(const model_reply& reply) const {
  return reply.calls.empty() && reply.hit_token_limit &&
         (!agent().llm.max_tokens || reply.text.empty());
}

} // namespace troupe::core
