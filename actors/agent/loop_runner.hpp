#pragma once

#include "actors/base/step_actor.hpp"
#include "messages/values/agent_loop.hpp"

namespace troupe::core {

/// Runs an agent's `agent_loop`, either in the agent's actor or in a process in
/// the agent's sandbox. The actor gives inputs and performs actions, and sees
/// no difference between the two.
class loop_runner {
public:
  using action_handler = std::function<void(loop_action<shared_value>)>;

  explicit loop_runner(bool in_sandbox);

  /// Gives the loop an input, and calls `perform` with the loop's next action.
  /// `perform` may itself call `advance`. The step fails if a sandboxed loop
  /// dies or asks for an action that is not due.
  void advance(step_actor& step, loop_input<shared_value> input,
               const action_handler& perform);

private:
  class local_loop {
  public:
    void advance(loop_input<shared_value> input, const action_handler& perform);

  private:
    agent_loop<shared_value> loop_;
    std::vector<loop_action<shared_value>> queued_;
  };

  /// Commands in the sandbox can tamper with the loop's process, so the host
  /// checks each action. The process gets no more turns than `max_iter`, and
  /// can start only the model's calls, once each.
  class sandboxed_loop {
  public:
    void advance(step_actor& step, loop_input<shared_value> input,
                 const action_handler& perform);

  private:
    void track(const loop_input<shared_value>& input);
    bool accept(const loop_action<shared_value>& action);

    std::uint64_t turn_ = 0;
    std::uint64_t last_turn_ = 0;
    std::vector<std::uint8_t>
        started_; ///< One flag for each call of the reply.
    std::size_t unsettled_ = 0;
    bool has_reply_ = false;
  };

  std::variant<local_loop, sandboxed_loop> loop_;
};

} // namespace troupe::core
