#include <fmt/format.h>

#include "actors/agent/call_dispatcher.hpp"
#include "actors/agent/loop_runner.hpp"
#include "actors/agent/reply_source.hpp"
#include "flows/embedded_json.hpp"
#include "flows/prompt.hpp"

namespace troupe::core {
namespace {

/// The checkpoint of how many turns a step had used when it last ran out.
constexpr std::string_view turns_spent = "turns-spent";

/// One invocation of an agent. The actor performs the actions of an
/// `agent_loop`, and gives the loop whatever comes of them:
///
///   reply_source <--think-- agent_loop --act--> call_dispatcher
///                               | answer
///                               v
///                       the step's outcome
///
/// A resumed or replayed agent takes the same turns. Only the origin of its
/// replies and results differs.
class agent_actor final : public step_actor {
public:
  using step_actor::step_actor;

private:
  const steps::ask& ask() const { return kind<steps::ask>(); }
  const core::agent& agent() const { return *ask().agent; }

  void begin() override {
    prompt_ = share(user_prompt(ask(), context(), warnings()));
    replies_.check_prompt(prompt_, [this] {
      // A finished step starts no server and rebuilds no conversation.
      if (const auto answer = replies_.restored_answer())
        return finish_restored(outcome_of(*answer));
      calls_.tools().gather([this] { start_loop(); });
    });
  }

  void start_loop() {
    const auto workspace = workspace_of(*this);
    replies_.open(calls_.tools(), workspace);
    const auto persona =
        share(system_prompt(agent(), context(), workspace, warnings()));
    publish_briefing(prompt_, agent().id, persona);
    std::vector<chat_message> opening{{speaker::system, persona}};
    if (agent().remembers)
      for (const auto& earlier : context().history.of(&agent())) {
        opening.push_back({speaker::user, earlier.prompt});
        opening.push_back({speaker::assistant, earlier.reply});
      }
    opening.push_back({speaker::user, prompt_});
    // A step that ran out of turns gets `max_iter` more when it is resumed.
    std::size_t last_turn = agent().max_iter;
    if (const auto spent = checkpoints().lookup(turns_spent);
        spent && spent->is_number_unsigned())
      last_turn += spent->get<std::size_t>();
    advance(loop_begun<shared_value>{std::move(opening), last_turn});
  }

  void advance(loop_input<shared_value> input) {
    loop_.advance(*this, std::move(input),
                  [this](auto action) { perform(std::move(action)); });
  }

  void perform(loop_action<shared_value> action) {
    if (action.is == action_kind::act) {
      for (const auto index : action.calls)
        calls_.dispatch(*reply_, replies_.turn(), index,
                        [this](auto settled) { advance(std::move(settled)); });
    } else if (action.is == action_kind::think) {
      reply_.reset();
      replies_.request_reply(std::move(action.messages), reply_handler());
    } else if (action.is == action_kind::answer) {
      finish(outcome_of(*reply_));
    } else {
      checkpoints().record(turns_spent, share(replies_.turn()));
      fail_step({.message = fmt::format(
                     "the agent reached its limit of {} model rounds "
                     "without an answer; raise max_iter if it needs more",
                     agent().max_iter)});
    }
  }

  reply_source::reply_handler reply_handler() {
    return [this](auto reply) { on_reply(std::move(reply)); };
  }

  void on_reply(std::shared_ptr<const model_reply> reply) {
    reply_ = std::move(reply);
    model_replied<shared_value> input{
        {.from = speaker::assistant,
         .content = share(reply_->text),
         .calls = reply_->calls,
         .provider_state = reply_->provider_state}};
    for (const auto& call : reply_->calls)
      input.only_reads.push_back(calls_.only_reads(call) ? 1 : 0);
    advance(std::move(input));
  }

  step_outcome outcome_of(const model_reply& reply) const {
    if (reply.hit_token_limit)
      warnings()("a reply was cut short at llm.max_tokens");
    const auto text = share(reply.text);
    auto outcome = step_outcome::of(step_output::of(text));
    if (ask().output_schema) {
      if (auto parsed = json_in(reply.text))
        outcome.output.data = share(std::move(*parsed));
      else
        warnings()("a reply holds no JSON, so output_json keeps its text");
    }
    if (agent().remembers)
      outcome.history = context().history.with({&agent(), prompt_, text});
    return outcome;
  }

  void on_model(model_result reply) override {
    replies_.on_model(std::move(reply), reply_handler());
  }

  void on_late_reply(model_reply reply) override {
    replies_.on_late_reply(std::move(reply));
  }

  void on_call(request_id id, sandbox_reply reply) override {
    calls_.tools().on_sandbox_reply(id, std::move(reply));
  }

  void on_stop() override { replies_.on_stop(); }

  loop_runner loop_{agent().thinks_in_its_sandbox};
  reply_source replies_{*this};
  call_dispatcher calls_{*this};
  shared_value prompt_;
  std::shared_ptr<const model_reply> reply_; ///< Null while a reply is awaited.
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::ask&) {
  return spawn_as<agent_actor>(system, std::move(setup));
}

} // namespace troupe::core
