#include <fmt/format.h>

#include "actors/agent/attachments.hpp"
#include "actors/agent/call_dispatcher.hpp"
#include "actors/agent/dialogue.hpp"
#include "actors/agent/loop_runner.hpp"
#include "actors/agent/replay.hpp"
#include "flows/prompt.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// The checkpoint of how many rounds a step had used when it last ran out.
constexpr std::string_view turns_spent = "turns-spent";

/// A briefing is cut anyway, so a long prompt's parts are never joined whole.
shared_value start_of_prompt(const chat_content& prompt) {
  constexpr std::size_t longest = 12 * 1024;
  if (prompt.parts().size() == 1)
    return prompt.parts().front().text;
  std::string start;
  for (const auto& part : prompt.parts())
    start += text_in(part).substr(0, longest - start.size());
  return share(std::move(start));
}

/// One invocation of an agent. The actor performs the actions of an
/// `agent_loop`, and gives the loop whatever comes of them:
///
///   dialogue <--think-- agent_loop --act--> call_dispatcher
///                           | answer
///                           v
///                   the step's outcome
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
    prompt_ = user_prompt(ask(), context(), warnings());
    persona_ = share(persona_prompt(agent(), context(), warnings()));
    check_prompt(*this, persona_, prompt_, [this] {
      if (auto added = prompt_addendum(ask(), context()); !added.empty())
        prompt_.append({share(std::move(added))});
      fetch_step_images(*this, [this](const auto& images) { brief(images); });
    });
  }

  void brief(const std::vector<chat_part>& images) {
    for (const auto& image : images)
      prompt_.append(image);
    dialogue_.brief(prompt_, persona_);
    dialogue_.look_for_restored_answer([this](bool is_found) {
      // A finished step starts no server and rebuilds no conversation.
      if (is_found)
        return finish_restored(dialogue_.close());
      calls_.tools().gather([this] {
        fetch_instructions(
            *this, [this](const std::string& text) { start_loop(text); });
      });
    });
  }

  void start_loop(const std::string& instructions) {
    auto system = std::move(persona_);
    if (const auto workspace = workspace_of(*this); !workspace.empty()) {
      record_workspace(*this, workspace);
      const auto& place = plan().map.placements[access()->placement_index];
      const bool has_shell =
          calls_.tools().find("execute_command") != nullptr ||
          calls_.tools().find("start_process") != nullptr;
      system = share(text_of(system) + workspace_prompt(workspace) +
                     (has_shell ? commands_prompt(place) : "") + instructions);
    }
    if (plan().options.journaled || plan().options.traced) {
      std::vector<chat_part> images;
      std::ranges::copy_if(prompt_.parts(), std::back_inserter(images),
                           is_image);
      publish_briefing(start_of_prompt(prompt_), agent().id, system,
                       std::move(images));
    }
    prompt_ = {};
    // A step that ran out of rounds gets `max_iter` more when it is resumed.
    std::size_t last_round = agent().max_iter;
    if (const auto spent = checkpoints().lookup(turns_spent);
        spent && spent->is_number_unsigned())
      last_round += spent->get<std::size_t>();
    // The dialogue keeps the opening messages, so that a loop in a sandbox does
    // not copy what branches share.
    dialogue_.open(std::move(system), last_round);
    advance(loop_begun<shared_value>{.last_turn = last_round});
  }

  void advance(loop_input<shared_value> input) {
    loop_.advance(*this, std::move(input),
                  [this](auto action) { perform(std::move(action)); });
  }

  void perform(loop_action<shared_value> action) {
    if (action.is == action_kind::act) {
      for (const auto index : action.calls)
        calls_.dispatch(*reply_, dialogue_.replies().turn(), index,
                        [this](auto settled) { advance(std::move(settled)); });
    } else if (action.is == action_kind::think) {
      reply_.reset();
      calls_.attach_images(action.messages);
      dialogue_.start_round(std::move(action.messages));
    } else if (action.is == action_kind::answer) {
      finish(dialogue_.close());
    } else {
      checkpoints().record(turns_spent, share(dialogue_.round()));
      fail_step({.message = fmt::format(
                     "the agent reached its limit of {} model rounds "
                     "without an answer; raise max_iter if it needs more",
                     agent().max_iter)});
    }
  }

  void on_round(std::shared_ptr<const model_reply> reply) {
    reply_ = std::move(reply);
    model_replied<shared_value> input{{.from = speaker::assistant}};
    if (!reply_->calls.empty()) {
      input.message.content = share(reply_->text);
      input.message.calls = reply_->calls;
      input.message.provider_state = reply_->provider_state;
    }
    for (const auto& call : reply_->calls)
      input.only_reads.push_back(calls_.group_of(call));
    advance(std::move(input));
  }

  void on_model(model_result reply) override {
    dialogue_.replies().on_model(std::move(reply));
  }

  void on_late_reply(model_reply reply) override {
    dialogue_.replies().on_late_reply(std::move(reply));
  }

  void on_call(request_id id, sandbox_reply reply) override {
    calls_.tools().on_sandbox_reply(id, std::move(reply));
  }

  void on_child(std::size_t slot, step_outcome outcome) override {
    dialogue_.replies().record_delegate_usage(slot, outcome.usage);
    calls_.on_delegate_done(slot, outcome);
  }

  void on_stop() override { dialogue_.replies().on_stop(); }

  loop_runner loop_{agent().thinks_in_its_sandbox};
  call_dispatcher calls_{*this};
  dialogue dialogue_{calls_.tools(),
                     [this](auto reply) { on_round(std::move(reply)); }};
  // These two are empty once the loop has started.
  chat_content prompt_;
  shared_value persona_;
  std::shared_ptr<const model_reply> reply_; ///< Null while a reply is awaited.
};

} // namespace

step_handle spawn_kind(caf::actor_system& system, step_setup setup,
                       const steps::ask&) {
  return spawn_as<agent_actor>(system, std::move(setup));
}

} // namespace troupe::core
