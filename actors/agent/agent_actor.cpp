#include <fmt/format.h>

#include "actors/agent/approval_requests.hpp"
#include "actors/agent/remote_turn_codec.hpp"
#include "actors/agent/replay.hpp"
#include "actors/agent/tool_user.hpp"
#include "flows/embedded_json.hpp"
#include "flows/overflow.hpp"
#include "flows/prompt.hpp"
#include "messages/text/text.hpp"
#include "messages/values/workspace_prefix.hpp"

namespace troupe::core {
namespace {

/// The turns that a step had used when it last ran out of them.
constexpr std::string_view turns_spent = "turns-spent";

/// One invocation of an agent. It carries out the moves of a `turn_taker`: its
/// own, or one in the agent's container. A resumed one makes the same moves,
/// with the replies and results that it had before.
class agent_actor final : public tool_user {
public:
  using tool_user::tool_user;

private:
  struct pending_call {
    tool_call call;
    const offered_tool* used = nullptr;
    bool has_started = false;
  };

  const steps::ask& asked() const { return kind<steps::ask>(); }
  const agent& who() const { return *asked().agent; }

  void begin() override {
    prompt_ = share(user_prompt(asked(), context(), warnings()));
    if (const auto& options = plan().options;
        options.recorded || options.replayed) {
      // Without the workspace, whose path differs from machine to machine.
      const auto prompt =
          share({{"persona", system_prompt(who(), context(), "", warnings())},
                 {"prompt", *prompt_},
                 {"output_json",
                  asked().output_schema ? *asked().output_schema : ""}});
      if (options.recorded)
        checkpoints().record(checkpoint_names::prompt, prompt);
      if (options.replayed)
        if (const auto same = check_prompt(checkpoints(), *prompt); !same)
          return fail_step(same.error());
    }
    if (auto reply = answer_from_before())
      return finish_as_before(outcome_of(*reply));
    gather_tools();
  }

  /// So that a finished step starts no server and rebuilds no conversation.
  std::optional<model_reply> answer_from_before() {
    if (!plan().options.resumed)
      return std::nullopt;
    shared_value last;
    for (std::size_t turn = 1;
         auto next = checkpoints().lookup(checkpoint_names::reply(turn));
         ++turn)
      last = std::move(next);
    if (auto reply = reply_in(last ? *last : value{});
        last && reply.calls.empty() && !is_useless(reply))
      return reply;
    return std::nullopt;
  }

  /// Empty if it has no tool that works there.
  std::string workspace() const {
    const auto* allowed = access();
    if (allowed == nullptr || allowed->tools.empty())
      return {};
    return branch() != nullptr
               ? std::string{workspace_prefix}
               : plan().placements[allowed->placement_index].workspace(
                     plan().map.placements[allowed->placement_index]);
  }

  /// A time limit or a sibling's failure may yet be skipped, so a replay must
  /// be able to fail here in a way that can be skipped too.
  void on_stop() override {
    if (plan().options.recorded)
      for (const auto turn : {turn_, turn_ + 1})
        checkpoints().record(checkpoint_names::refusal(turn),
                             share("it was stopped here in the recording"));
  }

  void on_tools() override {
    request_->tools.reserve(tools().size());
    for (const auto& offered : tools())
      request_->tools.push_back(offered.spec);
    const auto folder = workspace();
    // Every provider knows the usual name, so only another needs moving.
    if (plan().options.recorded && !folder.empty() &&
        folder != workspace_prefix)
      checkpoints().record(checkpoint_names::workspace, share(folder));
    request_->agent = who().id;
    request_->choice = who().choice;
    request_->output_schema = asked().output_schema;
    std::vector<chat_message> opening{
        {speaker::system,
         share(system_prompt(who(), context(), folder, warnings()))}};
    brief(prompt_, who().id, opening.front().text);
    if (who().remembers)
      for (const auto& earlier : context().history.of(&who())) {
        opening.push_back({speaker::user, earlier.prompt});
        opening.push_back({speaker::assistant, earlier.reply});
      }
    opening.push_back({speaker::user, prompt_});
    last_turn_ = who().max_iter;
    if (const auto spent = checkpoints().lookup(turns_spent);
        spent && spent->is_number_unsigned())
      last_turn_ += spent->get<std::size_t>();
    tell(loop_begun<shared_value>{std::move(opening), last_turn_});
  }

  void tell(loop_input<shared_value> input) {
    if (who().thinks_in_its_sandbox)
      return tell_its_process(std::move(input));
    // A move may lead straight to news, and a long run of those is no
    // recursion.
    actions_.push_back(loop_.take(std::move(input)));
    if (actions_.size() > 1)
      return;
    for (std::size_t at = 0; at < actions_.size(); ++at)
      carry_out(std::move(actions_[at]));
    actions_ = decltype(actions_){};
  }

  void tell_its_process(loop_input<shared_value> input) {
    if (std::holds_alternative<loop_begun<shared_value>>(input))
      call_sandbox_at_the_end(advance_agent_loop{id()});
    ask_sandbox(advance_agent_loop{id(), for_the_sandbox(std::move(input))}, {},
                [this](sandbox_reply reply) {
                  if (!reply)
                    return fail_step(reply.error());
                  carry_out(from_the_sandbox(
                      std::get<loop_action<std::string>>(std::move(*reply))));
                });
  }

  /// Commands can tamper with a process beside them. So it gets no more turns
  /// than `max_iter`, and no call but the model's, once.
  bool is_due(const loop_action<shared_value>& next) {
    const auto may_start = [this](std::uint64_t index) {
      return index < calls_.size() &&
             !std::exchange(calls_[index].has_started, true);
    };
    if (next.is == action_kind::act)
      return std::ranges::all_of(next.calls, may_start);
    if (next.is == action_kind::think)
      return turn_ == 0 || (reply_ && unsettled_ == 0 && turn_ < last_turn_);
    return reply_ && (next.is == action_kind::answer) == reply_->calls.empty();
  }

  void carry_out(loop_action<shared_value> next) {
    if (!is_due(next))
      return fail_step(
          {.message = "the agent's process made a move out of turn"});
    if (next.is == action_kind::act) {
      for (const auto index : next.calls)
        start(index);
    } else if (next.is == action_kind::think) {
      std::ranges::move(next.messages, std::back_inserter(request_->messages));
      think();
    } else if (next.is == action_kind::answer) {
      finish(outcome_of(*reply_));
    } else {
      checkpoints().record(turns_spent, share(turn_));
      fail_step({.message = fmt::format(
                     "the agent reached its limit of {} model rounds "
                     "without an answer; raise max_iter if it needs more",
                     who().max_iter)});
    }
  }

  void think() {
    reply_.reset();
    if (++turn_ > 1 || who().run_on.name.empty() || !plan().loops)
      return seek_a_reply();
    await([this](auto then) { return plan().loops->attend(*request_, then); },
          [this](const result<void>& session) {
            session ? seek_a_reply() : fail_step(session.error());
          });
  }

  void seek_a_reply() {
    // Through the mailbox, or a long conversation would be one deep call.
    if (const auto before =
            plan().options.resumed
                ? checkpoints().lookup(checkpoint_names::reply(turn_))
                : nullptr)
      if (auto reply = reply_in(*before); !is_useless(reply))
        return yield([this, reply = std::move(reply)] {
          follow(std::make_shared<const model_reply>(reply));
        });
    if (plan().options.replayed)
      return yield([this] {
        on_model(recorded_reply(checkpoints(), turn_, workspace()));
      });
    // The gate reads the request only until it answers, so it is not copied.
    call_model(who(), request_);
  }

  void on_model(model_result reply) override {
    if (reply)
      return follow(announce(std::move(*reply)));
    auto& [why, retry_after, cause, usage] = reply.error();
    plan().agents.at(&who()).meter->add(usage, 0);
    if (cause == model_error_kind::context_overflow) {
      if (const auto cut = shorten(request_->messages); cut.bytes > 0) {
        publish(cut);
        return call_model(who(), request_);
      }
      why.message.insert(0, "context overflow, with nothing left to shorten: ");
    }
    if (why.kind != fault::fatal) {
      why.kind = fault::refused;
      if (plan().options.recorded)
        checkpoints().record(checkpoint_names::refusal(turn_),
                             share(why.message));
    }
    fail_step(why);
  }

  void on_late_reply(model_reply reply) override { announce(std::move(reply)); }

  std::shared_ptr<const model_reply> announce(model_reply reply) {
    const auto& planned = plan().agents.at(&who());
    if (planned.model)
      planned.meter->add(reply.usage);
    auto shared = std::make_shared<const model_reply>(std::move(reply));
    publish(
        events::model_answered{planned.model_name, who().id, turn_, shared});
    return shared;
  }

  /// Short is what the author asked for by setting a limit, but not empty.
  bool is_useless(const model_reply& reply) const {
    return reply.calls.empty() && reply.hit_token_limit &&
           (!who().llm.max_tokens || reply.text.empty());
  }

  void follow(std::shared_ptr<const model_reply> reply) {
    if (is_useless(*reply))
      return fail_step({.message = "the reply was cut short by the model's "
                                   "token limit; raise llm.max_tokens"});
    reply_ = std::move(reply);
    if (request_->choice == tool_choice::required)
      request_->choice = tool_choice::automatic;
    model_replied<shared_value> input{
        {.from = speaker::assistant,
         .text = share(reply_->text),
         .calls = reply_->calls,
         .provider_state = reply_->provider_state}};
    calls_.clear();
    for (const auto& call : reply_->calls) {
      calls_.push_back({call, who().choice == tool_choice::none
                                  ? nullptr
                                  : tool_named(call.name)});
      input.only_reads.push_back(only_reads(calls_.back()) ? 1 : 0);
    }
    unsettled_ = calls_.size();
    tell(std::move(input));
  }

  step_outcome outcome_of(const model_reply& reply) const {
    if (reply.hit_token_limit)
      warnings()("a reply was cut short at llm.max_tokens");
    const auto text = share(reply.text);
    auto outcome = step_outcome::of(step_output::of(text));
    if (asked().output_schema) {
      if (auto parsed = json_in(reply.text))
        outcome.output.data = share(std::move(*parsed));
      else
        warnings()("a reply holds no JSON, so output_json keeps its text");
    }
    if (who().remembers)
      outcome.history = context().history.with({&who(), prompt_, text});
    return outcome;
  }

  static bool only_reads(const pending_call& next) {
    return next.used != nullptr && next.used->spec->only_reads;
  }

  void start(std::size_t index) {
    auto& next = calls_[index];
    const auto checkpoint = checkpoint_names::call(turn_, index);
    const auto before = checkpoints().lookup(checkpoint);
    if (before && before != interrupted_call())
      return pass_on({index, share(text_field(*before, "result")),
                      field(*before, "failed") == true});
    auto parsed = parse_json(next.call.arguments);
    const auto arguments =
        share(parsed ? std::move(*parsed) : value(next.call.arguments));
    publish(events::tool_started{next.call.id, next.call.name, arguments});
    if (before) {
      publish(events::warning{fmt::format(
          "its call of {} was interrupted, and may not have run; the model is "
          "told so, and decides whether to repeat it",
          excerpt(next.call.name))});
      return on_result(
          index, tool_failure("this call was interrupted. It may have run in "
                              "full, in part or not at all: check before you "
                              "make it again"));
    }
    if (next.used == nullptr && who().has_service_tools)
      return on_result(index, {"(left to the service, which runs it)"});
    if (next.used == nullptr)
      return on_result(index,
                       tool_failure(fmt::format("you have no tool named '{}'",
                                                excerpt(next.call.name))));
    if (!arguments->is_object())
      return on_result(
          index, tool_failure("the arguments are not a whole JSON object, "
                              "so nothing was run; make the call again"));
    if (next.used->server != nullptr)
      return send_call(index, *next.used, arguments, checkpoint);
    auto call = next.used->in_sandbox->plan(*arguments, session());
    if (!call)
      return on_result(index, tool_failure(call.error().message));
    if (only_reads(next) ||
        !plan().map.placements[access()->placement_index].needs_approval())
      return send_call(index, *next.used, arguments, std::move(*call),
                       checkpoint);
    seek_approval(index, arguments, std::move(*call));
  }

  void seek_approval(std::size_t index, const shared_value& arguments,
                     sandbox_call call) {
    const auto at = access()->placement_index;
    auto asked = approval_request_for(
        calls_[index].call.name, *arguments, call,
        plan().map.placements[at].is_in_place() && branch() == nullptr
            ? plan().placements[at].spec.settings.project
            : "");
    ask_person(std::move(asked), [this, index, arguments,
                                  call = std::move(call)](decision given) {
      const auto& next = calls_[index];
      if (given == decision::yes)
        send_call(index, *next.used, arguments, call,
                  checkpoint_names::call(turn_, index));
      else if (given == decision::no)
        on_result(index, tool_failure("the user did not allow this call"));
      else
        fail_step(
            {.message = fmt::format(
                 "the model's {} needs approval and there is nobody to ask: "
                 "run it in a terminal, or pass --yes",
                 next.call.name)});
    });
  }

  void on_result(std::size_t index, tool_result shown) override {
    const auto& done = calls_[index];
    auto checkpoint = checkpoint_names::call(turn_, index);
    if (auto change = changed_result(checkpoints(), checkpoint, done.call.name,
                                     shown.text))
      warnings()(std::move(*change));
    auto text = share(std::move(shown.text));
    publish(events::tool_finished{done.call.id, text, shown.failed,
                                  std::move(checkpoint)});
    pass_on({index, std::move(text), shown.failed});
  }

  void pass_on(call_settled<shared_value> settled) {
    --unsettled_;
    tell(std::move(settled));
  }

  std::shared_ptr<model_request> request_ = std::make_shared<model_request>();
  shared_value prompt_;
  std::size_t turn_ = 0;
  std::size_t last_turn_ = 0; ///< A resumed step gets `max_iter` more.
  agent_loop<shared_value> loop_;
  std::vector<loop_action<shared_value>> actions_;
  std::shared_ptr<const model_reply> reply_; ///< Null while it thinks.
  std::vector<pending_call> calls_;
  std::size_t unsettled_ = 0;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::ask&) {
  return spawn_as<agent_actor>(system, std::move(setup));
}

} // namespace troupe::core
