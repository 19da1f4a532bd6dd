#pragma once

#include "actors/base/checkpoints.hpp"
#include "messages/protocols/caf_scheduler.hpp"

namespace troupe::core {

/// A private branch's sandbox, which stands in for the sandbox of one
/// placement.
struct private_sandbox {
  std::size_t placement_index = 0;
  sandbox_handle actor;
  std::shared_ptr<void> in_use; ///< See `exit_when_unused`.
  std::shared_ptr<const sandbox_settings> settings;
  std::shared_ptr<const private_sandbox> outer;
};

/// The arguments of a step actor's constructor.
struct step_setup {
  std::shared_ptr<const run_plan> plan;
  const step* definition = nullptr;
  /// False under a policy actor, which then publishes the step's events and
  /// binds its output.
  bool outermost = true;
  std::shared_ptr<const private_sandbox>
      branch_sandbox; ///< The innermost, if any.
  /// True for a parked step that is started again only to run its `finally`.
  bool is_abandoned = false;
  /// True if `branch_sandbox` was made for this very step.
  bool is_private_branch = false;
  /// True if no step before this one has used `branch_sandbox`, so that the
  /// step can begin again in a new one.
  bool opens_its_branch = false;
};

/// A step that waits for an answer and has a `finally`. Its actor has gone, so
/// the first step around it that ends without waiting has that `finally` run.
struct parked_step {
  const step* definition = nullptr;
  step_context context;
  std::string path;
  std::size_t height = 0; ///< Above that of every parked step inside it.
};

/// The base of every kind of step. It tracks all the work that a step has
/// started, so that stopping is written once:
///
///   new --start--> working --finish, stop, throw--> ending --> answered
///                                 (cancels its work, and waits for it)
class step_actor : public compat::fair_actor<step_handle> {
public:
  step_actor(caf::actor_config& config, step_setup setup);

  behavior_type make_behavior() final;
  void on_exit() final;

protected:
  /// None of these four hooks is called once the step is ending.
  virtual void begin() = 0;
  virtual void on_child(std::size_t /*slot*/, step_outcome) {}
  virtual void on_call(request_id, sandbox_reply) {}
  virtual void on_model(model_result) {}

  /// Takes a model's reply that came while the step was ending, and that has
  /// been paid for all the same.
  virtual void on_late_reply(model_reply) {}

  /// Called when the step has been told to stop, just before it starts ending.
  virtual void on_stop() {}

  /// Called before `on_stop`. A step that returns true goes on working, and
  /// must soon finish by itself.
  virtual bool defers_stop() { return false; }

public:
  // The rest is public for the classes that a step holds, such as its tool set.
  // Other actors have only the step's handle.

  /// Starts a child step. `segment` tells the child from its siblings in paths,
  /// and `slot` does so in `on_child`.
  void start_child(std::size_t slot, const step& child, step_context given,
                   std::string_view segment = {},
                   std::optional<private_sandbox> own = {});

  /// For a policy actor: starts the actor of the step that the policy wraps.
  void start_inner(std::size_t slot, step_context given,
                   std::string_view segment);

  /// Tells a child to stop. Its outcome still comes to `on_child`.
  void stop_child(std::size_t slot) const;

  /// Sends a call to the step's sandbox. The reply goes to `on_call`. A call
  /// that can change something names the `checkpoint` that will hold its
  /// result, so that a resumed run knows what may have run.
  request_id call_sandbox(sandbox_call call, std::string_view checkpoint = {});

  /// Like `call_sandbox`, but the reply goes to `then` instead of `on_call`.
  void call_sandbox_then(sandbox_call call, std::string_view checkpoint,
                         std::function<void(sandbox_reply)> then);

  /// Like `call_sandbox_then`, but the call is made and `then` is called even
  /// if the step is ending. The step's answer waits for it.
  void call_sandbox_regardless(sandbox_call call,
                               std::function<void(sandbox_reply)> then);

  /// Cancels a call. The call is still answered.
  void cancel_sandbox_call(request_id id) const;

  /// These two act when the step ends, however it ends. Nobody waits for the
  /// call's reply.
  void call_sandbox_at_the_end(sandbox_call call);
  void at_the_end(cancellation cleanup) {
    waits_.emplace(++waits_made_, std::move(cleanup));
  }

  /// Returns a token. Even if it fails or is stopped, the step does not answer
  /// its parent until every copy of the token has gone, on whatever thread.
  std::shared_ptr<void> hold_answer();

  void call_model(const agent& caller,
                  std::shared_ptr<const model_request> request);

  /// Adds to the usage in the step's outcome, which a result's record shows. A
  /// reply from before a resume counts too.
  void count_usage(const token_usage& tokens, std::uint64_t calls = 1) {
    usage_.add(tokens, calls);
  }

  /// How the items of this step and of its finished children ended.
  item_counts& items_counted() { return items_; }

  /// Calls `then` on this actor after the delay, unless the step ends first.
  void after(std::chrono::milliseconds delay, std::function<void()> then);

  /// Calls `start` with a callback for any thread, and runs `then` on this
  /// actor with the callback's arguments. `start` returns a cancellation, which
  /// is called if the step ends first.
  template <class Start, class Then>
  void await(Start start, Then then) {
    const auto wait = ++waits_made_;
    auto cancel = start([post_back = poster_that_ends(wait),
                         then](auto... answer) {
      post_back([then, answer...]() mutable { then(std::move(answer)...); });
    });
    waits_.emplace(wait, std::move(cancel));
  }

  /// Calls `then` with the decision, unless the step ends first. If the
  /// question is left for later, the step finishes as `waiting` instead.
  void request_approval(approval_request asked,
                        std::function<void(decision)> then);

  /// Runs `work` on another thread, where it must not touch the actor. The
  /// function that `work` returns is then run on this actor, unless the step
  /// ends first.
  void offload(std::function<std::function<void()>(std::stop_token)> work);

  /// Calls a function of the application's on another thread, and records its
  /// value under `checkpoint`. A resumed run that has the checkpoint skips the
  /// call.
  void call_user_function(const native& function, step_context seen,
                          std::string checkpoint,
                          std::function<void(result<shared_value>)> then);

  /// Evaluates a condition. `then` is called at once, unless the condition is a
  /// function of the application's.
  void evaluate(const condition& test, const step_context& seen,
                std::string checkpoint, std::function<void(result<bool>)> then);

  /// Calls `then` once no lossless reader of events is far behind.
  void when_events_allow(std::function<void()> then);

  /// Calls `then` after the messages that are already in the mailbox.
  void yield(std::function<void()> then);

  void finish(step_outcome outcome);

  /// Finishes with the outcome that the step had before the run was resumed.
  void finish_restored(step_outcome outcome) {
    restored_ = true;
    finish(std::move(outcome));
  }

  /// For a policy actor that is about to finish as `waiting`: has its
  /// `finally` run if the wait is given up. See `parked_step`.
  void park_finally();
  bool is_abandoned() const { return setup_.is_abandoned; }
  bool opens_its_branch() const { return setup_.opens_its_branch; }

  /// Replaces the branch's sandbox after a `fault::branch_lost`.
  void renew_branch_sandbox(renew_sandbox how) const {
    compat::post(setup_.branch_sandbox->actor, how);
  }

  void fail_step(const error& why) {
    finish(step_outcome::failure(with_step_path(why)));
  }

  /// Returns the error with the step's path added to its message.
  error with_step_path(const error& why) const;

  void publish(event::body_type body) const;
  warner warnings() const;

  /// Tells the report and the live view what this step was given: a prompt, a
  /// command or a tool's arguments.
  void publish_briefing(shared_value text, std::string agent = {},
                        shared_value persona = nullptr,
                        std::vector<chat_part> images = {}) const;

  /// Warns that the step runs again, although its call was sent before the run
  /// was resumed and was never answered.
  void warn_of_rerun() const {
    publish(events::warning{"this step was interrupted, and may already have "
                            "done some or all of its work; it runs again"});
  }

  template <class Kind>
  const Kind& kind() const {
    return std::get<Kind>(setup_.definition->kind);
  }

  const step& definition() const { return *setup_.definition; }
  const run_plan& plan() const { return *setup_.plan; }
  const step_context& context() const { return start_.context; }
  const std::string& path() const { return start_.path; }
  const step_access* access() const;

  /// Returns the private sandbox that stands in for this step's placement, or
  /// null.
  const private_sandbox* branch_sandbox() const;

  /// Returns the settings of the sandbox that this step's calls go to.
  const sandbox_settings& settings_of_sandbox() const;

  /// Returns a function that any thread may call with a continuation. The
  /// continuation runs on this actor, unless the step ends first.
  std::function<void(std::function<void()>)> continuation_poster() {
    return poster_that_ends(0);
  }

  /// Like `continuation_poster`, but the continuation also runs while the step
  /// is ending. It must not throw.
  std::function<void(std::function<void()>)> lasting_poster() {
    return poster_that_ends(lasting_wait);
  }

  core::checkpoints& checkpoints() { return checkpoints_; }

  /// Returns the state that this step's tools start from.
  tool_session new_tool_session() const;

private:
  static constexpr std::uint32_t lasting_wait = UINT32_MAX;

  struct pending_request {
    model_gate_handle gate; ///< Null for a call to the sandbox.
    std::function<void(sandbox_reply)> then; ///< If null, `on_call` is used.
    bool is_lasting = false;                 ///< See `call_sandbox_regardless`.
  };

  template <class Work>
  void run_unless_ending(Work work);

  std::function<void(std::function<void()>)>
  poster_that_ends(std::uint32_t wait);

  void announce_and_begin();
  void start_actor(std::size_t slot, step_setup setup, step_context given,
                   std::string path);
  request_id track_request(model_gate_handle gate);
  const sandbox_handle& sandbox() const;
  void take_answer(call_answered answered);
  void take_outcome(step_done done);
  void cancel_work();
  void abandon_innermost_parked();
  void answer_if_idle();
  void answer();

  step_setup setup_;
  start_step start_;
  std::optional<std::chrono::steady_clock::time_point> began_;
  std::unordered_map<std::size_t, step_handle> children_;
  std::unordered_map<request_id, pending_request> requests_;
  /// Work outside this actor, which is cancelled if the step ends first.
  std::map<std::uint32_t, cancellation> waits_;
  core::checkpoints checkpoints_;
  model_usage usage_;
  item_counts items_;
  std::vector<open_question> questions_;
  std::vector<std::shared_ptr<const parked_step>> parked_;
  std::uint32_t ids_made_ = 0;
  std::uint32_t waits_made_ = 0;
  std::uint32_t holds_ = 0;
  bool restored_ = false;
  std::unique_ptr<step_outcome> ending_;
};

/// Spawns the actor of a step's kind, or the policy actor that wraps it if the
/// step needs one.
step_handle spawn_step(caf::actor_system& system, step_setup setup);

// Each overload is defined in the file of that kind's actor.
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::sequence&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::ask&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::run&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::use_tool&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::parallel&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::loop&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::route&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::repeat&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::when&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::include&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::approve&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::function&);
step_handle spawn_kind(caf::actor_system&, step_setup, const steps::custom&);

bool needs_policy_actor(const step& any);
step_handle spawn_policy(caf::actor_system& system, step_setup setup);

/// Spawns lazily, so that the actor is first scheduled by its `start_step`.
template <class Actor>
step_handle spawn_as(caf::actor_system& system, step_setup setup) {
  return system.spawn<Actor, caf::lazy_init>(std::move(setup));
}

} // namespace troupe::core
