#pragma once

#include "actors/agent/reply_source.hpp"
#include "actors/agent/tool_menu.hpp"
#include "flows/answer.hpp"

namespace troupe::core {

/// An agent's side of its talk with the model. Each round of the agent's loop
/// ends with calls or with an answer. A reply that is neither gets a correction
/// and another turn, of which the loop knows nothing:
///
///   round --> reply --calls, or an answer--> the loop
///               |  ^
///               v  |
///            correction --no retries left--> the step fails
class dialogue {
public:
  /// The reply makes calls, or else is the answer that `close` gives.
  using round_handler = std::function<void(std::shared_ptr<const model_reply>)>;

  dialogue(tool_set& tools, round_handler then);

  reply_source& replies() { return replies_; }

  /// Sets the step's prompt and the agent's persona. Call this first.
  void brief(chat_content prompt, shared_value persona);

  /// Calls `then` with whether the journal holds the step's final answer.
  void look_for_restored_answer(std::function<void(bool)> then);

  /// `last_round` is the one in which the model must answer.
  void open(chat_content system, std::size_t last_round);

  /// Adds the last reply and its results, if any, and starts the next round.
  void start_round(std::vector<chat_message> added);

  std::size_t round() const { return round_; }

  /// The step's outcome, which takes the conversation into its history.
  step_outcome close();

private:
  step_actor& step() const { return tools_.step(); }
  const steps::ask& ask() const { return step().kind<steps::ask>(); }

  /// Replaces the values of `secrets` with their names.
  void mask(chat_content& content) const;
  void add(chat_message message);
  void add_notices();
  void start_turn();
  void on_reply(std::shared_ptr<const model_reply> reply, reply_origin from);
  void examine(std::shared_ptr<const model_reply> reply, bool was_stored,
               std::function<void(answer_result)> then);
  void accept(const model_reply& reply, answer given);
  bool is_fresh_start(reply_origin from) const;
  bool may_ask_again(reply_origin from);
  void give_up(const std::shared_ptr<const model_reply>& reply,
               const non_answer& wrong);
  void on_non_answer(std::shared_ptr<const model_reply> reply,
                     reply_origin from, non_answer wrong);

  tool_set& tools_;
  round_handler then_;
  reply_source replies_;
  std::optional<tool_menu> menu_;
  chat_content prompt_;
  shared_value persona_;
  std::shared_ptr<transcript> transcript_; ///< Null until `open`.
  answer answer_;
  std::size_t round_ = 0;
  std::size_t last_round_ = 0;
  std::size_t retries_ = 0;
  bool has_lost_processes_ = false;
};

} // namespace troupe::core
