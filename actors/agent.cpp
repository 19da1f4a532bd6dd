#include <fmt/format.h>

#include "actors/questions.hpp"
#include "actors/replay.hpp"
#include "actors/tool_user.hpp"
#include "flows/embedded_json.hpp"
#include "flows/overflow.hpp"
#include "flows/prompt.hpp"
#include "messages/values/text.hpp"

namespace troupe::core {
namespace {

/// The turns that a step had used when it last ran out of them.
constexpr std::string_view turns_spent = "turns-spent";

/// One invocation of an agent. A resumed one goes through the same phases, with
/// the replies and results that it had before.
///
///   gathering tools --> thinking --answer--> done
///                         |    ^
///                         v    | last result
///          acting: the reply's calls in order, consecutive reads overlapping
class agent_actor final : public tool_user {
public:
  using tool_user::tool_user;

private:
  struct pending_call {
    tool_call call;
    const offered_tool* used = nullptr;
    shared_value text;
    bool failed = false;
  };

  const steps::ask& asked() const { return kind<steps::ask>(); }
  const agent& who() const { return *asked().who; }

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
        notes().note(note_names::prompt, prompt);
      if (options.replayed)
        if (const auto same = check_prompt(notes(), *prompt); !same)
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
         auto next = notes().recall(note_names::reply(turn)); ++turn)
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
    return plan().sites[allowed->site].workspace(
        plan().map.sites[allowed->site]);
  }

  /// A time limit or a sibling's failure may yet be skipped, so a replay must
  /// be able to fail here in a way that can be skipped too.
  void on_stop() override {
    if (plan().options.recorded)
      for (const auto turn : {turn_, turn_ + 1})
        notes().note(note_names::refusal(turn),
                     share("it was stopped here in the recording"));
  }

  void on_tools() override {
    request_->tools.reserve(tools().size());
    for (const auto& offered : tools())
      request_->tools.push_back(offered.spec);
    const auto folder = workspace();
    // Every provider knows the usual name, so only another needs moving.
    if (plan().options.recorded && !folder.empty() && folder != "/workspace")
      notes().note(note_names::workspace, share(folder));
    request_->agent = who().id;
    request_->choice = who().choice;
    request_->output_schema = asked().output_schema;
    say(speaker::system,
        share(system_prompt(who(), context(), folder, warnings())));
    if (who().remembers)
      for (const auto& earlier : context().said.of(&who())) {
        say(speaker::user, earlier.prompt);
        say(speaker::assistant, earlier.reply);
      }
    say(speaker::user, prompt_);
    if (const auto spent = notes().recall(turns_spent);
        spent && spent->is_number_unsigned())
      turns_before_ = spent->get<std::size_t>();
    if (who().run_on.name.empty() || !plan().loops)
      return think();
    await([this](auto tell) { return plan().loops->attend(*request_, tell); },
          [this](const result<void>& session) {
            session ? think() : fail_step(session.error());
          });
  }

  chat_message& say(speaker from, shared_value text) {
    return request_->messages.emplace_back(chat_message{from, std::move(text)});
  }

  void think() {
    ++turn_;
    // Through the mailbox, or a long conversation would be one deep call.
    if (const auto before = plan().options.resumed
                                ? notes().recall(note_names::reply(turn_))
                                : nullptr)
      if (auto reply = reply_in(*before); !is_useless(reply))
        return yield([this, reply = std::move(reply)] { follow(reply); });
    if (plan().options.replayed)
      return yield(
          [this] { on_model(recorded_reply(notes(), turn_, workspace())); });
    // The gate reads the request only until it answers, so it is not copied.
    call_model(who(), request_);
  }

  void on_model(model_result reply) override {
    if (reply)
      return follow(*announce(std::move(*reply)));
    auto& [why, retry_after, cause, usage] = reply.error();
    plan().agents.at(&who()).meter->add(usage, 0);
    if (cause == setback::context_overflow) {
      if (const auto cut = shorten(request_->messages); cut.bytes > 0) {
        publish(cut);
        return call_model(who(), request_);
      }
      why.message.insert(0, "context overflow, with nothing left to shorten: ");
    }
    if (why.kind != fault::fatal) {
      why.kind = fault::refused;
      if (plan().options.recorded)
        notes().note(note_names::refusal(turn_), share(why.message));
    }
    fail_step(why);
  }

  void on_late_reply(model_reply reply) override { announce(std::move(reply)); }

  std::shared_ptr<const model_reply> announce(model_reply reply) {
    const auto& planned = plan().agents.at(&who());
    if (planned.thinker)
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

  void follow(const model_reply& reply) {
    if (is_useless(reply))
      return fail_step({.message = "the reply was cut short by the model's "
                                   "token limit; raise llm.max_tokens"});
    if (reply.calls.empty())
      return finish(outcome_of(reply));
    if (turn_ >= turns_before_ + who().max_iter) {
      notes().note(turns_spent, share(turn_));
      return fail_step(
          {.message =
               fmt::format("the agent reached its limit of {} model rounds "
                           "without an answer; raise max_iter if it needs more",
                           who().max_iter)});
    }
    if (request_->choice == tool_choice::required)
      request_->choice = tool_choice::automatic;
    for (const auto& call : reply.calls)
      calls_.push_back({call, who().choice == tool_choice::none
                                  ? nullptr
                                  : tool_named(call.name)});
    auto& turn = say(speaker::assistant, share(reply.text));
    turn.calls = reply.calls;
    turn.carried = reply.carried;
    act();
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
      outcome.said = context().said.with({&who(), prompt_, text});
    return outcome;
  }

  static bool only_reads(const pending_call& next) {
    return next.used != nullptr && next.used->spec->only_reads;
  }

  void act() {
    while (started_ < calls_.size() &&
           (running_ == 0 ||
            (only_reads(calls_[started_]) && only_reads(calls_[started_ - 1]))))
      start(started_++);
    if (running_ > 0)
      return;
    for (auto& done : std::exchange(calls_, {})) {
      auto& result = say(speaker::tool, std::move(done.text));
      result.answers = done.call.id;
      result.failed = done.failed;
    }
    started_ = 0;
    think();
  }

  void start(std::size_t index) {
    auto& next = calls_[index];
    const auto note = note_names::call(turn_, index);
    const auto before = notes().recall(note);
    if (before && before != interrupted_call()) {
      next.text = share(text_field(*before, "result"));
      next.failed = field(*before, "failed") == true;
      return;
    }
    ++running_;
    auto parsed = parse_json(next.call.arguments);
    const auto arguments =
        share(parsed ? std::move(*parsed) : value(next.call.arguments));
    publish(events::tool_started{next.call.id, next.call.name, arguments});
    if (before)
      return settle(
          index, tool_failure("this call was interrupted. It may have run in "
                              "full, in part or not at all: check before you "
                              "make it again"));
    if (next.used == nullptr && who().has_service_tools)
      return settle(index, {"(left to the service, which runs it)"});
    if (next.used == nullptr)
      return settle(index,
                    tool_failure(fmt::format("you have no tool named '{}'",
                                             excerpt(next.call.name))));
    if (!arguments->is_object())
      return settle(index,
                    tool_failure("the arguments are not a whole JSON object, "
                                 "so nothing was run; make the call again"));
    if (next.used->server != nullptr)
      return send_call(index, *next.used, arguments, note);
    auto call = next.used->in_sandbox->plan(*arguments, session());
    if (!call)
      return settle(index, tool_failure(call.error().message));
    if (only_reads(next) || !plan().map.sites[access()->site].needs_approval())
      return send_call(index, *next.used, arguments, std::move(*call), note);
    seek_approval(index, arguments, std::move(*call));
  }

  void seek_approval(std::size_t index, const shared_value& arguments,
                     sandbox_call call) {
    const auto at = access()->site;
    auto asked = question_about(calls_[index].call.name, *arguments, call,
                                plan().map.sites[at].is_in_place()
                                    ? plan().sites[at].spec.settings.project
                                    : "");
    ask_person(std::move(asked), [this, index, arguments,
                                  call = std::move(call)](verdict given) {
      const auto& next = calls_[index];
      if (given == verdict::yes)
        send_call(index, *next.used, arguments, call,
                  note_names::call(turn_, index));
      else if (given == verdict::no)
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
    settle(index, std::move(shown));
    act();
  }

  void settle(std::size_t index, tool_result shown) {
    --running_;
    auto& done = calls_[index];
    auto note = note_names::call(turn_, index);
    if (auto change = changed_result(notes(), note, done.call.name, shown.text))
      warnings()(std::move(*change));
    done.text = share(std::move(shown.text));
    done.failed = shown.failed;
    publish(events::tool_finished{done.call.id, done.text, done.failed,
                                  std::move(note)});
  }

  std::shared_ptr<model_request> request_ = std::make_shared<model_request>();
  shared_value prompt_;
  std::size_t turn_ = 0;
  std::size_t turns_before_ = 0; ///< A resumed step gets `max_iter` more.
  std::vector<pending_call> calls_;
  std::size_t started_ = 0;
  std::size_t running_ = 0;
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::ask&) {
  return spawn_as<agent_actor>(system, std::move(setup));
}

} // namespace troupe::core
