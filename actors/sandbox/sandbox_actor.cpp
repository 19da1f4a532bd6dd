#include "actors/sandbox/sandbox_actor.hpp"

#include "actors/sandbox/call_queue.hpp"
#include "actors/sandbox/open_calls.hpp"
#include "actors/sandbox/save_schedule.hpp"
#include "messages/protocols/caf_scheduler.hpp"
#include "messages/text/exception_text.hpp"

namespace troupe::core {
namespace {

/// The only way to a sandbox. Its mailbox puts provisioning and all calls in
/// one order, which is why no lock is needed to make the sandbox just once.
///
///   idle --first call--> provisioning --> ready
///     |                        |            |
///     |                        +--> lost <--+
///     +<-- renewing <-- renew -+
///     |
///     +----------- close, from any phase ---------> closing --> closed
class sandbox_actor final : public compat::fair_actor<sandbox_handle> {
public:
  sandbox_actor(caf::actor_config& config, sandbox_setup setup)
      : fair_actor(config), setup_(std::move(setup)),
        queue_(setup_.spec.settings.concurrency) {}

  behavior_type make_behavior() override {
    if (watches_its_owner())
      compat::watch(*this, setup_.owner, [this](const auto&) { close(); });
    return {
        [this](submit_call& call) { guarded([&] { submit(call); }); },
        [this](cancel_call call) { guarded([&] { cancel(call.id); }); },
        [this](close_sandbox) { close(); },
        [this](await_earlier_calls& asked) {
          clients_.add_barrier(std::move(asked));
          pass_barriers();
        },
        [this](renew_sandbox how) { renew(how); },
        [this](idleness_due) {
          if (saves_)
            guarded([&] { save_if_idle(); });
          else
            end_if_idle();
        },
        [this](const intents_stored& report) {
          guarded([&] { send_stored(report.failed); });
        },
        [this](provider_reported& report) {
          guarded([&] {
            std::visit([this](auto& update) { on(update); }, report.update);
          });
        },
    };
  }

  void on_exit() override {
    const bool was_provisioned =
        std::exchange(phase_, phase::closing) != phase::idle;
    if (setup_.loans)
      setup_.loans->has_ended = true;
    refuse_all(sandbox_actor_killed());
    if (cancel_idle_timer_)
      cancel_idle_timer_();
    release_session();
    // If the release was reported already, there is no owner or callback left,
    // and the rest has no effect.
    if (watches_its_owner())
      compat::post(setup_.owner, abort_run{"a sandbox's actor was killed"});
    sandbox_released killed;
    if (was_provisioned) {
      killed.failure = refusal_.message;
      killed.unconfirmed = may_still_exist(refusal_.message);
    }
    report(std::move(killed));
    setup_ = {};
  }

private:
  enum class phase : std::uint8_t {
    idle,
    provisioning,
    ready,
    renewing,
    lost,
    closing
  };

  /// A private branch's sandbox is closed by the forking step, so it need not
  /// watch the supervisor. Each monitor would cost the supervisor memory for
  /// the rest of the run.
  bool watches_its_owner() const { return setup_.owner && !setup_.spec.origin; }

  /// Runs work that calls the provider. If the provider throws, only its
  /// sandbox is lost.
  template <class Work>
  void guarded(Work work) {
    try {
      work();
    } catch (...) {
      on(sandbox_failed{"the sandbox's provider failed: " +
                        text_of(std::current_exception())});
    }
  }

  void submit(submit_call& call) {
    clients_.add(call);
    if (phase_ >= phase::lost)
      return answer(call.id, fail(refusal_));
    // A last step's cleanup must not wait behind a save, or the close drops it.
    if (const auto* on_host = std::get_if<host_call>(&call.call);
        on_host != nullptr && phase_ == phase::ready &&
        std::holds_alternative<discard_merged>(*on_host))
      return session_->submit(call.id, std::move(call.call));
    name_the_shell(call.call);
    queue_.add(call.id, std::move(call.call));
    if (phase_ == phase::idle)
      provision();
    start_calls();
  }

  /// Each call names its shell, so that a client of a server can have its own.
  void name_the_shell(sandbox_call& call) const {
    std::visit(
        [this](auto& made) {
          if constexpr (requires { made.shell; })
            if (made.shell.empty())
              made.shell = shell_;
        },
        call);
  }

  void provision() {
    enter(phase::provisioning, "provisioning");
    start_session();
    if (setup_.loans)
      check_idleness_after(setup_.spec.settings.ttl);
  }

  void start_session() {
    session_ = setup_.provider->provision(
        setup_.spec, [self = sandbox_handle{this}](sandbox_update update) {
          compat::post(self, provider_reported{std::move(update)});
        });
  }

  void start_calls() {
    if (phase_ != phase::ready || (saves_ && saves_->holds_calls()))
      return;
    while (auto next =
               held_ ? std::exchange(held_, std::nullopt) : queue_.next()) {
      auto& from = clients_.at(next->first);
      auto& path = from.path;
      auto& checkpoint = from.checkpoint;
      if (saves_ && !checkpoint.empty()) {
        if (saves_->is_due_before(path, setup_.executor->now())) {
          held_ = std::move(next);
          begin_save(*saves_);
          break;
        }
        saves_->on_sent(next->first, path);
      }
      // A call with no intent to store still keeps its place in the order.
      if (checkpoint.empty() && unsent_.empty()) {
        session_->submit(next->first, std::move(next->second));
        continue;
      }
      if (!checkpoint.empty()) {
        const auto& journal = from.events ? from.events : setup_.events;
        journal->publish(
            {std::move(path),
             events::call_sent{std::move(checkpoint), setup_.spec.name}});
        if (std::ranges::find(journals_, journal) == journals_.end())
          journals_.push_back(journal);
      }
      unsent_.push_back(std::move(*next));
    }
    if (being_stored_ == 0 && !unsent_.empty()) {
      being_stored_ = unsent_.size();
      journals_awaited_ = std::max<std::size_t>(journals_.size(), 1);
      if (journals_.empty())
        compat::post(sandbox_handle{this}, intents_stored{});
      for (const auto& journal : journals_)
        await_journal(journal);
      journals_.clear();
    }
  }

  /// A journal that cannot be written drops its callback uncalled.
  void await_journal(const std::shared_ptr<event_sink>& journal) {
    const callback_promise<bool> then{
        [self = sandbox_handle{this},
         lent_to = std::weak_ptr{setup_.loans ? journal : nullptr},
         is_lent = setup_.loans != nullptr](const result<bool>& stored) {
          if (stored || is_lent)
            compat::post(self,
                         intents_stored{stored ? nullptr : lent_to.lock()});
        }};
    journal->when_stored([then] { then.answer(true); });
  }

  void begin_save(save_schedule& saves) {
    const auto own = request_id_of(id(), ++own_calls_);
    saves.begin_listing(own, setup_.executor->now());
    session_->submit(own, list_tree{.settles = true});
  }

  void save_if_idle() {
    is_awaiting_a_pause_ = false;
    if (!saves_ || phase_ != phase::ready)
      return;
    if (const auto wait = saves_->idle_wait(setup_.executor->now());
        wait && wait->count() <= 0)
      begin_save(*saves_);
    await_a_pause();
  }

  void await_a_pause() {
    if (!saves_ || is_awaiting_a_pause_ || phase_ != phase::ready)
      return;
    if (const auto wait = saves_->idle_wait(setup_.executor->now())) {
      is_awaiting_a_pause_ = true;
      check_idleness_after(*wait);
    }
  }

  /// Returns false if the reply is for a client.
  bool advance_save(save_schedule& saves, request_id id, sandbox_reply& reply) {
    const auto now = setup_.executor->now();
    if (!saves.is_listing(id) && !saves.end_copy(id, now))
      return false;
    if (saves.is_listing(id) && reply) {
      auto copy = saves.end_listing(
          std::move(std::get<tree_listing>(*reply).entries), now);
      if (saves.holds_calls())
        copy.resume_calls = [self = sandbox_handle{this}, id] {
          compat::post(self, provider_reported{calls_resumed{id}});
        };
      session_->submit(id, host_call{std::move(copy)});
    } else if (saves.is_listing(id)) {
      saves.give_up();
    }
    if (!reply && reply.error().kind == fault::refused &&
        !std::exchange(has_warned_of_a_save_, true))
      setup_.events->publish(
          {.body = events::warning{
               "cannot save the workspace, so a killed run would go back to an "
               "earlier point: " +
               reply.error().message}});
    return true;
  }

  void send_stored(const std::shared_ptr<event_sink>& failed) {
    for (const auto& [id, call] : unsent_)
      if (failed && clients_.contains(id) && clients_.at(id).events == failed)
        answer(id, fail("the run's journal cannot be written", fault::fatal));
    if (--journals_awaited_ > 0)
      return;
    for (; being_stored_ > 0; --being_stored_, unsent_.pop_front())
      if (auto& [id, call] = unsent_.front(); clients_.contains(id))
        session_->submit(id, std::move(call));
    start_calls();
  }

  void cancel(request_id id) {
    if (queue_.is_running(id) && !(held_ && held_->first == id) &&
        std::none_of(unsent_.begin(), unsent_.end(),
                     [id](const auto& held) { return held.first == id; }))
      return session_->cancel(id);
    answer(id, fail("cancelled", fault::cancelled));
    start_calls();
  }

  void answer(request_id id, sandbox_reply reply) {
    queue_.remove(id);
    if (held_ && held_->first == id)
      held_.reset();
    if (saves_ && phase_ == phase::ready)
      saves_->on_answered(id, setup_.executor->now());
    if (clients_.answer(id, std::move(reply)) && setup_.loans &&
        setup_.executor && clients_.empty())
      idle_since_ = setup_.executor->now();
    pass_barriers();
  }

  void pass_barriers() {
    clients_.pass_barriers([this] {
      return phase_ >= phase::lost ? result<bool>{fail(refusal_)}
                                   : phase_ != phase::idle;
    });
  }

  void check_idleness_after(std::chrono::nanoseconds delay) {
    cancel_idle_timer_ = setup_.executor->after(
        std::chrono::ceil<std::chrono::milliseconds>(delay),
        [self = sandbox_handle{this}] { compat::post(self, idleness_due{}); });
  }

  void end_if_idle() {
    if (phase_ == phase::closing)
      return;
    const auto ttl = setup_.spec.settings.ttl;
    if (!clients_.empty() || setup_.loans->borrowers > 0)
      return check_idleness_after(ttl);
    const auto left =
        std::max(idle_since_, setup_.loans->last_returned.load()) + ttl -
        setup_.executor->now();
    if (left.count() > 0)
      return check_idleness_after(left);
    close("the sandbox was idle for its whole ttl, and has expired");
  }

  void on(const sandbox_progress& update) {
    if (phase_ == phase::provisioning)
      enter(phase_, "provisioning", update.line);
  }

  void on(const sandbox_ready& update) {
    if (phase_ == phase::provisioning) {
      enter(phase::ready, "ready", update.description);
      has_a_workspace_ = true;
      if (const auto calls = setup_.spec.calls_before)
        saves_.emplace(*calls, setup_.executor->now());
    }
    start_calls();
  }

  void on(calls_answered& update) {
    for (auto& [id, reply] : update.replies)
      if (!saves_ || phase_ != phase::ready ||
          !advance_save(*saves_, id, reply))
        answer(id, std::move(reply));
    start_calls();
    await_a_pause();
  }

  void on(const sandbox_failed& update) {
    if (phase_ >= phase::renewing)
      return;
    enter(phase::lost, "lost", update.why);
    if (clients_.empty())
      setup_.events->publish({.body = events::warning{update.why}});
    refuse_all({setup_.spec.origin && !setup_.loans ? fault::branch_lost
                                                    : fault::sandbox_lost,
                update.why});
    if (setup_.loans)
      close(update.why);
  }

  void on(const calls_resumed& update) {
    if (saves_)
      saves_->release_calls(update.save, setup_.executor->now());
    start_calls();
  }

  void on(const connection_refused& update) {
    setup_.events->publish(
        {.body = events::network_refused{setup_.spec.name, update.to.host,
                                         update.to.port, update.why}});
    setup_.events->publish(
        {.body = events::warning{"the sandbox may not reach " +
                                 authority_of(update.to) + ": " + update.why}});
  }

  void on(const sandbox_stop_requested&) {
    if (!setup_.owner)
      return close("the sandbox was stopped by troupe stop");
    compat::post(setup_.owner, abort_run{"its sandbox " + setup_.spec.name +
                                         " was stopped by troupe stop"});
  }

  void on(const sandbox_released& update) {
    const bool was_renewing =
        std::exchange(phase_, phase::closing) == phase::renewing;
    setup_.events->publish(
        {.body = events::sandbox_changed{setup_.spec.name, "closed",
                                         update.unconfirmed.value_or(""),
                                         update.changes_lost}});
    if (!was_renewing)
      return report(update);
    replaced_ = update;
    // The new sandbox would take the old one's name.
    if (update.unconfirmed || (update.changes_lost && has_a_workspace_)) {
      phase_ = phase::lost;
      return refuse_all(refusal_);
    }
    phase_ = phase::idle;
    if (!clients_.empty())
      provision();
  }

  void renew(renew_sandbox how) {
    if (phase_ == phase::closing ||
        (phase_ != phase::lost && !how.discards_workspace))
      return;
    if (how.discards_workspace && std::exchange(has_a_workspace_, false))
      setup_.events->publish(
          {.body = events::sandbox_changed{setup_.spec.name, "discarded"}});
    is_discarded_ = !has_a_workspace_;
    setup_.spec.earlier =
        has_a_workspace_ ? earlier_sandbox::abandoned : earlier_sandbox::none;
    if (session_) {
      phase_ = phase::renewing;
      if (auto failure = release_session())
        on(sandbox_released{.unconfirmed = std::move(failure)});
    } else if (phase_ == phase::lost && how.discards_workspace &&
               !replaced_.unconfirmed) {
      phase_ = phase::idle;
    }
  }

  void close(std::string why = "the sandbox has been stopped") {
    const auto before = std::exchange(phase_, phase::closing);
    if (before == phase::closing)
      return;
    if (cancel_idle_timer_)
      std::exchange(cancel_idle_timer_, nullptr)();
    if (setup_.loans)
      setup_.loans->has_ended = true;
    // A run that closes its own sandbox has stopped its steps, so their calls
    // are only cancelled. A run that borrows a sandbox has not, and must hear
    // of the loss.
    refuse_all({setup_.loans ? fault::sandbox_lost : fault::cancelled,
                std::move(why)});
    if (before == phase::renewing)
      return; // The release is under way.
    if (const auto& origin = setup_.spec.origin;
        before == phase::idle && setup_.spec.earlier != earlier_sandbox::none &&
        (!origin || origin->is_item || !origin->patch.empty())) {
      setup_.spec.only_to_collect = true;
      guarded([this] { start_session(); });
    }
    if (!session_)
      return report(std::exchange(replaced_, {}));
    if (auto failure = release_session())
      report({.unconfirmed = std::move(failure)});
  }

  /// Asks the provider to release the sandbox. Returns the reason if the
  /// provider threw.
  std::optional<std::string> release_session() {
    try {
      if (const auto session = std::exchange(session_, nullptr))
        session->release();
      return std::nullopt;
    } catch (...) {
      return may_still_exist(text_of(std::current_exception()));
    }
  }

  std::string may_still_exist(const std::string& why) const {
    return "sandbox " + setup_.spec.name + " may still exist: " + why;
  }

  void refuse_all(error why) {
    refusal_ = std::move(why);
    while (!clients_.empty())
      answer(clients_.any(), fail(refusal_));
  }

  void report(sandbox_released update) {
    if (is_discarded_ && !has_a_workspace_)
      update = {.unconfirmed = update.unconfirmed,
                .warnings = update.warnings,
                .is_discarded = true};
    if (const auto owner = std::exchange(setup_.owner, nullptr))
      compat::post(owner, sandbox_closed{id(), update});
    if (setup_.on_released)
      std::exchange(setup_.on_released, nullptr)(std::move(update));
    setup_.executor.reset();
    setup_.spec.origin.reset();
  }

  void enter(phase next, std::string_view state, std::string detail = {}) {
    phase_ = next;
    setup_.events->publish({.body = events::sandbox_changed{
                                setup_.spec.name, state, std::move(detail)}});
  }

  sandbox_setup setup_;
  std::string shell_ =
      setup_.spec.settings.named.get<std::string>("shell").value_or("");
  phase phase_ = phase::idle;
  bool has_a_workspace_ = setup_.spec.earlier != earlier_sandbox::none;
  bool is_discarded_ = false;
  sandbox_released replaced_; ///< The report of a sandbox that was renewed.
  std::shared_ptr<sandbox_session> session_;
  call_queue queue_;
  open_calls clients_;
  /// The calls whose turn has come, and which wait for the journal to store
  /// their intents. The journal has been asked about the first `being_stored_`
  /// of them.
  std::deque<std::pair<request_id, sandbox_call>> unsent_;
  std::size_t being_stored_ = 0;
  /// The journals of the rest. Only an application's sandbox meets several.
  std::vector<std::shared_ptr<event_sink>> journals_;
  std::size_t journals_awaited_ = 0;
  std::optional<save_schedule> saves_;
  /// The call whose turn has come, and which waits for a save's listing.
  std::optional<std::pair<request_id, sandbox_call>> held_;
  std::uint32_t own_calls_ = 0;
  bool is_awaiting_a_pause_ = false;
  bool has_warned_of_a_save_ = false;
  std::chrono::steady_clock::time_point idle_since_;
  cancellation cancel_idle_timer_;
  error refusal_; ///< Every call's answer once the sandbox has gone.
};

class actor_port final : public sandbox_port {
public:
  explicit actor_port(sandbox_handle to) : to_(std::move(to)) {}

  void submit(request_id id, sandbox_call call, callback then) override {
    compat::post(to_, submit_call{.id = id,
                                  .call = std::move(call),
                                  .then = callback_promise<sandbox_answer>{
                                      std::move(then)}});
  }

  void cancel(request_id id) override { compat::post(to_, cancel_call{id}); }

private:
  sandbox_handle to_;
};

} // namespace

std::shared_ptr<sandbox_port> port_of(sandbox_handle sandbox) {
  return std::make_shared<actor_port>(std::move(sandbox));
}

sandbox_handle spawn_sandbox(caf::actor_system& system, sandbox_setup setup) {
  return system.spawn<sandbox_actor>(std::move(setup));
}

} // namespace troupe::core
