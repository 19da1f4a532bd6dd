#pragma once

// An agent's loop as a state machine with no I/O: each input gives one action.
// The loop runs in the agent's actor, or in a process in the agent's sandbox.

#include <utility>
#include <variant>

#include "messages/values/chat.hpp"

namespace troupe::core {

template <class Text>
struct loop_begun {
  std::vector<basic_message<Text>> opening;
  std::uint64_t last_turn = 0;
};

template <class Text>
struct model_replied {
  basic_message<Text> message;
  /// For each call: 1 if it only reads, 0 if it runs alone, or the number of
  /// another group. Neighbours in one group run at once.
  std::vector<std::uint8_t> only_reads;
};

template <class Text>
struct call_settled {
  std::uint64_t index = 0; ///< The call's place in the latest reply.
  message_content<Text> content;
  bool failed = false;
};

template <class Text>
using loop_input =
    std::variant<loop_begun<Text>, model_replied<Text>, call_settled<Text>>;

enum class action_kind : std::uint8_t { act, think, answer, run_out_of_turns };

template <class Text>
struct loop_action {
  action_kind is = action_kind::act;
  /// For `think`: the messages to add to the conversation.
  std::vector<basic_message<Text>> messages;
  /// For `act`: the calls to start now. None means that the loop is waiting.
  std::vector<std::uint64_t> calls;
};

///   begun --> thinking --answer--> done
///               |    ^
///               v    | last result
///   acting: the reply's calls in order, neighbours of one group at once
template <class Text>
class agent_loop {
public:
  loop_action<Text> take(loop_input<Text> input) {
    return std::visit([this](auto& each) { return this->on(each); }, input);
  }

private:
  loop_action<Text> on(loop_begun<Text>& input) {
    last_turn_ = input.last_turn;
    unsent_ = std::move(input.opening);
    return think();
  }

  loop_action<Text> on(model_replied<Text>& input) {
    if (input.message.calls.empty())
      return {action_kind::answer};
    if (turn_ >= last_turn_)
      return {action_kind::run_out_of_turns};
    groups_ = std::move(input.only_reads);
    started_ = 0;
    unsent_.resize(1);
    for (const auto& call : input.message.calls)
      unsent_.push_back({.from = speaker::tool, .answers = call.id});
    unsent_.front() = std::move(input.message);
    return act();
  }

  loop_action<Text> on(call_settled<Text>& input) {
    auto& result = unsent_.at(input.index + 1);
    result.content = std::move(input.content);
    result.failed = input.failed;
    --running_;
    return act();
  }

  loop_action<Text> act() {
    loop_action<Text> next;
    for (; started_ < groups_.size() &&
           (running_ == 0 || (groups_[started_] != 0 &&
                              groups_[started_] == groups_[started_ - 1]));
         ++running_)
      next.calls.push_back(started_++);
    return running_ > 0 ? next : think();
  }

  loop_action<Text> think() {
    ++turn_;
    return {action_kind::think, std::exchange(unsent_, {})};
  }

  std::uint64_t turn_ = 0;
  std::uint64_t last_turn_ = 0;
  /// The messages for the next request: the reply, then a result for each call.
  std::vector<basic_message<Text>> unsent_;
  std::vector<std::uint8_t> groups_;
  std::uint32_t started_ = 0;
  std::uint32_t running_ = 0;
};

} // namespace troupe::core
