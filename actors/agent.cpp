#include <fmt/format.h>

#include "actors/questions.hpp"
#include "actors/step_actor.hpp"
#include "actors/tool_calls.hpp"
#include "flows/embedded_json.hpp"
#include "flows/prompt.hpp"
#include "messages/values/text.hpp"

namespace troupe {
namespace {

/// One invocation of an agent.
///
///   thinking --answer--> done
///     |    ^
///     v    | last result
///    acting: the reply's calls in order, with consecutive reads overlapping
class agent_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  struct pending_call {
    tool_call call;
    const tool* used = nullptr;
    shared_value arguments;
    ticket sent_as = 0;
    shared_value result;
  };

  const steps::ask& asked() const { return kind<steps::ask>(); }
  const agent& who() const { return *asked().who; }

  void begin() override {
    std::string workspace;
    if (const auto* allowed = access()) {
      session_ = new_tool_session();
      for (const auto* offered : allowed->tools)
        request_->tools.push_back(&offered->spec());
      workspace = plan().sites[allowed->site].workspace(
          plan().map.sites[allowed->site]);
    }
    request_->agent = who().id;
    request_->choice = who().choice;
    request_->output_schema = asked().output_schema;
    say(speaker::system,
        share(system_prompt(who(), context(), workspace, warnings())));
    if (who().remembers)
      for (const auto& earlier : context().said.of(&who())) {
        say(speaker::user, earlier.prompt);
        say(speaker::assistant, earlier.reply);
      }
    prompt_ = share(user_prompt(asked(), context(), warnings()));
    say(speaker::user, prompt_);
    think();
  }

  chat_message& say(speaker from, shared_value text) {
    return request_->messages.emplace_back(chat_message{from, std::move(text)});
  }

  /// The gate reads the request only until it answers, so it is not copied.
  void think() {
    ++rounds_;
    call_model(who(), request_);
  }

  void on_model(result<model_reply> reply) override {
    if (!reply)
      return fail_step({.message = reply.error().message});
    const auto text = share(std::move(reply->text));
    publish(events::model_answered{plan().agents.at(&who()).thinker->name(),
                                   text, reply->calls.size(), reply->usage});
    if (reply->calls.empty())
      return answer_with(text, reply->hit_token_limit);
    if (rounds_ >= who().max_iter)
      return fail_step(
          {.message =
               fmt::format("the agent reached its limit of {} model rounds "
                           "without an answer; raise max_iter if it needs more",
                           rounds_)});
    if (request_->choice == tool_choice::required)
      request_->choice = tool_choice::automatic;
    for (const auto& call : reply->calls)
      calls_.push_back({call, offered_as(call.name)});
    say(speaker::assistant, text).calls = std::move(reply->calls);
    act();
  }

  void answer_with(const shared_value& text, bool hit_token_limit) {
    // Short is what the author asked for by setting a limit, but not empty.
    if (hit_token_limit && (!who().llm.max_tokens || text_of(text).empty()))
      return fail_step({.message = "the reply was cut short by the model's "
                                   "token limit; raise llm.max_tokens"});
    if (hit_token_limit)
      warnings()("a reply was cut short at llm.max_tokens");
    auto outcome = step_outcome::of(step_output::of(text));
    if (asked().output_schema) {
      if (auto parsed = json_in(text_of(text)))
        outcome.output.data = share(std::move(*parsed));
      else
        warnings()("a reply holds no JSON, so output_json keeps its text");
    }
    if (who().remembers)
      outcome.said = context().said.with({&who(), prompt_, text});
    finish(std::move(outcome));
  }

  const tool* offered_as(std::string_view name) const {
    if (access() != nullptr && who().choice != tool_choice::none)
      for (const auto* offered : access()->tools)
        if (offered->spec().name == name)
          return offered;
    return nullptr;
  }

  static bool only_reads(const pending_call& next) {
    return next.used != nullptr && next.used->spec().only_reads;
  }

  void act() {
    while (started_ < calls_.size() &&
           (running_ == 0 ||
            (only_reads(calls_[started_]) && only_reads(calls_[started_ - 1]))))
      start(started_++);
    if (running_ > 0)
      return;
    for (auto& done : std::exchange(calls_, {}))
      say(speaker::tool, std::move(done.result)).answers = done.call.id;
    started_ = 0;
    think();
  }

  void start(std::size_t index) {
    auto& next = calls_[index];
    ++running_;
    auto parsed = parse_json(next.call.arguments);
    next.arguments =
        share(parsed ? std::move(*parsed) : value(next.call.arguments));
    publish(events::tool_started{next.call.id, next.call.name, next.arguments});
    auto call = plan_of(next);
    if (!call)
      return settle(next, tool_failure(call.error().message));
    if (only_reads(next) ||
        !plan().map.sites[access()->site].needs_approval()) {
      next.sent_as = call_sandbox(std::move(*call));
      return;
    }
    const auto at = access()->site;
    auto asked = question_about(next.call.name, *next.arguments, *call,
                                plan().map.sites[at].is_in_place()
                                    ? plan().sites[at].spec.settings.project
                                    : "");
    ask_person(std::move(asked),
               [this, index, call = std::move(*call)](verdict given) {
                 on_verdict(calls_[index], call, given);
               });
  }

  result<sandbox_call> plan_of(const pending_call& next) const {
    if (next.used == nullptr)
      return fail(
          fmt::format("you have no tool named '{}'", excerpt(next.call.name)));
    if (!next.arguments->is_object())
      return fail("the arguments are not a whole JSON object, so nothing was "
                  "run; make the call again");
    return next.used->plan(*next.arguments, session_);
  }

  void on_verdict(pending_call& next, sandbox_call call, verdict given) {
    if (given == verdict::yes) {
      next.sent_as = call_sandbox(std::move(call));
    } else if (given == verdict::no) {
      settle(next, tool_failure("the user did not allow this call"));
      act();
    } else {
      fail_step(
          {.message = fmt::format(
               "the model's {} needs approval and there is nobody to ask: "
               "run it in a terminal, or pass --yes",
               next.call.name)});
    }
  }

  void on_call(ticket id, sandbox_reply reply) override {
    auto& done = *std::find_if(calls_.begin(), calls_.end(),
                               [id](auto& each) { return each.sent_as == id; });
    auto shown =
        result_of(*done.used, *done.arguments, std::move(reply), session_);
    if (!shown)
      return fail_step(shown.error());
    settle(done, std::move(*shown));
    act();
  }

  void settle(pending_call& done, tool_result shown) {
    --running_;
    done.result = share(std::move(shown.text));
    publish(events::tool_finished{done.call.id, done.result, shown.failed});
  }

  std::shared_ptr<model_request> request_ = std::make_shared<model_request>();
  shared_value prompt_;
  tool_session session_;
  std::size_t rounds_ = 0;
  std::vector<pending_call> calls_;
  std::size_t started_ = 0;
  std::size_t running_ = 0;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::ask&) {
  return spawn_as<agent_actor>(system, std::move(setup));
}

} // namespace troupe
