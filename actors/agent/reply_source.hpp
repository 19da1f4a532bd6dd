#pragma once

#include "actors/agent/tool_set.hpp"

namespace troupe::core {

/// Keeps an agent's conversation, and gets the model's reply for each turn from
/// the first of these that applies:
///
///   1. the journal, if the run is resumed and had got this far;
///   2. the recording, if the run is a replay;
///   3. the model itself, through the model gate.
///
/// The source also publishes and records whatever a later run needs to find
/// these replies. If a turn gets no usable reply, the step fails.
class reply_source {
public:
  using reply_handler = std::function<void(std::shared_ptr<const model_reply>)>;

  explicit reply_source(step_actor& step) : step_(step) {}

  /// Records the prompt or checks it against the recording, as the run
  /// requires. Calls `then` unless the check fails.
  void check_prompt(const shared_value& prompt,
                    const std::function<void()>& then);

  /// The agent's final answer, if the journal of a resumed run holds it.
  std::optional<model_reply> restored_answer() const;

  /// Sets what every request of the conversation offers the model.
  void open(const tool_set& tools, const std::string& workspace);

  /// Starts the next turn by adding messages to the conversation. A live reply
  /// comes to the step's `on_model`, which must pass the reply and the same
  /// handler to `on_model` here.
  void request_reply(std::vector<chat_message> added, reply_handler then);
  void on_model(model_result reply, const reply_handler& then);

  /// Meters and publishes a reply that came too late to be used.
  void on_late_reply(model_reply reply) { publish(std::move(reply)); }

  /// Records that the step was stopped at this turn.
  void on_stop();

  /// The number of the latest turn, counted from 1.
  std::size_t turn() const { return turn_; }

private:
  const steps::ask& ask() const { return step_.kind<steps::ask>(); }
  const core::agent& agent() const { return *ask().agent; }

  void fetch(reply_handler then);
  void on_failure(model_failure failure);
  std::shared_ptr<const model_reply> publish(model_reply reply);
  void deliver(std::shared_ptr<const model_reply> reply,
               const reply_handler& then);
  bool is_unusable(const model_reply& reply) const;

  step_actor& step_;
  std::shared_ptr<model_request> request_ = std::make_shared<model_request>();
  std::size_t turn_ = 0;
};

} // namespace troupe::core
