#pragma once

#include "actors/agent/transcript.hpp"
#include "actors/base/step_actor.hpp"

namespace troupe::core {

enum class reply_origin : std::uint8_t {
  journal,     ///< The run is resumed, and had got this far.
  recording,   ///< The run is a replay.
  earlier_run, ///< The run that is reused made the same request.
  model,
};

/// Gets the model's reply for each turn from the first origin that has one. The
/// source meters each reply, and publishes and records whatever a later run
/// needs to find it. If a turn gets no reply, the step fails.
class reply_source {
public:
  using reply_handler =
      std::function<void(std::shared_ptr<const model_reply>, reply_origin)>;

  /// `then` is never called from inside a request for a reply.
  reply_source(step_actor& step, reply_handler then)
      : step_(step), then_(std::move(then)) {}

  /// The last reply that the journal of a resumed run holds, if any.
  std::optional<model_reply> last_restored() const;

  /// Counts what failed requests cost before the run was resumed. Call it once.
  void count_restored_failures();

  /// Counts the journal's replies, for a step that will not go through them.
  void count_restored_replies();

  /// Records what the delegate of a call in the latest reply has used. A resume
  /// counts this if it restores the call, and so does not start the delegate.
  void record_delegate_usage(std::size_t index, const model_usage& used);

  /// How many exchanges the step had forgotten before the run was resumed.
  std::size_t restored_forgotten() const;

  void open(std::shared_ptr<transcript> conversation) {
    transcript_ = std::move(conversation);
  }

  /// Starts the next turn. A live reply comes to the step's `on_model`, which
  /// must pass it to `on_model` here.
  void request_reply();
  void on_model(model_result reply);

  /// Keeps the next turn from the model. If the earlier run has no reply for
  /// that turn, `otherwise` is called.
  void only_reuse_next(std::function<void()> otherwise) {
    instead_of_model_ = std::move(otherwise);
  }

  /// Makes the latest turn's request again, and passes over the journal.
  void request_another();

  /// Whether the next turn's reply is in the journal, or in the recording.
  bool is_next_restored() const;
  bool is_next_recorded() const;

  /// Meters and publishes a reply that came too late to be used.
  void on_late_reply(model_reply reply) {
    publish(std::move(reply), reply_origin::model);
  }

  /// Records that the step was stopped at this turn.
  void on_stop();

  /// The number of the latest turn, counted from 1.
  std::size_t turn() const { return turn_; }

private:
  const steps::ask& ask() const { return step_.kind<steps::ask>(); }
  const core::agent& agent() const { return *ask().agent; }

  void count_restored(const value& checkpoint, std::size_t turn);
  std::optional<model_reply> reuse_or_prepare();
  std::string request_digest() const;
  void reuse_or_ask(std::optional<model_reply> reused);
  void ask_model();
  void take(model_result reply, reply_origin from);
  void on_failure(model_failure failure);
  std::shared_ptr<const model_reply> publish(model_reply reply,
                                             reply_origin from);

  step_actor& step_;
  reply_handler then_;
  std::function<void()> instead_of_model_;
  std::shared_ptr<transcript> transcript_;
  std::string digest_; ///< That of the latest request, if the run keeps any.
  token_usage failures_usage_;
  std::size_t turn_ = 0;
  bool has_a_session_ = false;
};

} // namespace troupe::core
