#include "actors/agent/loop_runner.hpp"

#include "actors/agent/remote_turn_codec.hpp"
#include "messages/values/overloaded.hpp"

namespace troupe::core {

loop_runner::loop_runner(bool in_sandbox) {
  if (in_sandbox)
    loop_ = sandboxed_loop{};
}

void loop_runner::advance(step_actor& step, loop_input<shared_value> input,
                          const action_handler& perform) {
  if (auto* local = std::get_if<local_loop>(&loop_))
    local->advance(std::move(input), perform);
  else
    std::get<sandboxed_loop>(loop_).advance(step, std::move(input), perform);
}

/// An action may lead straight to another input, as a restored call does. The
/// queue keeps a long run of such actions from becoming a deep recursion.
void loop_runner::local_loop::advance(loop_input<shared_value> input,
                                      const action_handler& perform) {
  queued_.push_back(loop_.take(std::move(input)));
  if (queued_.size() > 1)
    return;
  for (std::size_t at = 0; at < queued_.size(); ++at)
    perform(std::move(queued_[at]));
  queued_ = decltype(queued_){}; // A waiting agent keeps no buffer.
}

void loop_runner::sandboxed_loop::advance(step_actor& step,
                                          loop_input<shared_value> input,
                                          const action_handler& perform) {
  if (std::holds_alternative<loop_begun<shared_value>>(input))
    step.call_sandbox_at_the_end(advance_agent_loop{step.id()});
  track(input);
  step.call_sandbox_then(
      advance_agent_loop{step.id(), to_guest(std::move(input))}, {},
      [this, &step, perform](sandbox_reply reply) {
        if (!reply)
          return step.fail_step(reply.error());
        auto action =
            from_guest(std::get<loop_action<std::string>>(std::move(*reply)));
        if (!accept(action))
          return step.fail_step(
              {.message = "the agent's process made a move out of turn"});
        perform(std::move(action));
      });
}

void loop_runner::sandboxed_loop::track(const loop_input<shared_value>& input) {
  std::visit(overloaded{
                 [this](const loop_begun<shared_value>& begun) {
                   last_turn_ = begun.last_turn;
                 },
                 [this](const model_replied<shared_value>& reply) {
                   has_reply_ = true;
                   unsettled_ = reply.message.calls.size();
                   started_.assign(unsettled_, 0);
                 },
                 [this](const call_settled<shared_value>&) { --unsettled_; },
             },
             input);
}

bool loop_runner::sandboxed_loop::accept(
    const loop_action<shared_value>& action) {
  if (action.is == action_kind::act)
    return std::ranges::all_of(action.calls, [this](std::uint64_t index) {
      return index < started_.size() && std::exchange(started_[index], 1) == 0;
    });
  if (action.is != action_kind::think)
    return has_reply_ && (action.is == action_kind::answer) == started_.empty();
  if (turn_ > 0 && (!has_reply_ || unsettled_ > 0 || turn_ >= last_turn_))
    return false;
  ++turn_;
  has_reply_ = false;
  return true;
}

} // namespace troupe::core
