#include "actors/sandbox.hpp"

#include "actors/call_queue.hpp"
#include "actors/exception_text.hpp"

namespace troupe::core {
namespace {

/// The only way to a sandbox. Its mailbox puts provisioning and all calls in
/// one order, which is why no lock is needed to make the sandbox just once.
///
///   idle --first call--> provisioning --> ready
///     |                        |            |
///     |                        +--> lost <--+
///     +----------- close, from any phase ---------> closing --> closed
class sandbox_actor final : public sandbox_handle::base {
public:
  sandbox_actor(caf::actor_config& config, sandbox_setup setup)
      : sandbox_handle::base(config), setup_(std::move(setup)),
        queue_(setup_.spec.settings.concurrency) {}

  behavior_type make_behavior() override {
    compat::watch(*this, setup_.owner, [this](const auto&) { close(); });
    return {
        [this](submit_call& call) { guarded([&] { submit(call); }); },
        [this](cancel_call call) { guarded([&] { cancel(call.id); }); },
        [this](close_sandbox) { close(); },
        [this](intents_stored) { guarded([&] { send_stored(); }); },
        [this](provider_reported& report) {
          guarded([&] {
            std::visit([this](auto& news) { on(news); }, report.news);
          });
        },
    };
  }

  void on_exit() override {
    refuse_all({fault::sandbox_lost, "the sandbox's actor was killed"});
    release_session();
    setup_ = {};
  }

private:
  enum class phase : std::uint8_t { idle, provisioning, ready, lost, closing };

  struct caller {
    sandbox_client client;
    std::string path;
    std::string note;
  };

  /// A provider that throws loses its sandbox, and nothing else.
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
    if (phase_ >= phase::lost)
      return compat::post(call.client, call_answered{call.id, fail(refusal_)});
    clients_.emplace(call.id,
                     caller{std::move(call.client), std::move(call.path),
                            std::move(call.note)});
    queue_.add(call.id, std::move(call.call));
    if (phase_ == phase::idle)
      provision();
    start_calls();
  }

  void provision() {
    enter(phase::provisioning, "provisioning");
    open_session();
  }

  void open_session() {
    session_ = setup_.provider->provision(
        setup_.spec, [self = sandbox_handle{this}](sandbox_news news) {
          compat::post(self, provider_reported{std::move(news)});
        });
  }

  void start_calls() {
    if (phase_ != phase::ready)
      return;
    while (auto next = queue_.next()) {
      auto& [client, path, note] = clients_.at(next->first);
      // A call with no intent to store still keeps its place in the order.
      if (note.empty() && unsent_.empty()) {
        session_->submit(next->first, std::move(next->second));
        continue;
      }
      if (!note.empty())
        setup_.events->publish(
            {std::move(path),
             events::call_sent{std::move(note), setup_.spec.name}});
      unsent_.push_back(std::move(*next));
    }
    if (being_stored_ == 0 && !unsent_.empty()) {
      being_stored_ = unsent_.size();
      setup_.events->when_stored([self = sandbox_handle{this}] {
        compat::post(self, intents_stored{});
      });
    }
  }

  void send_stored() {
    for (; being_stored_ > 0; --being_stored_, unsent_.pop_front())
      if (auto& [id, call] = unsent_.front(); clients_.contains(id))
        session_->submit(id, std::move(call));
    start_calls();
  }

  void cancel(ticket id) {
    if (queue_.is_running(id) &&
        std::none_of(unsent_.begin(), unsent_.end(),
                     [id](const auto& held) { return held.first == id; }))
      return session_->cancel(id);
    answer(id, fail("cancelled", fault::cancelled));
    start_calls();
  }

  void answer(ticket id, sandbox_reply reply) {
    queue_.remove(id);
    if (const auto client = clients_.extract(id))
      compat::post(client.mapped().client, call_answered{id, std::move(reply)});
  }

  void on(const sandbox_progress& news) {
    if (phase_ == phase::provisioning)
      enter(phase_, "provisioning", news.line);
  }

  void on(const sandbox_ready& news) {
    if (phase_ == phase::provisioning)
      enter(phase::ready, "ready", news.description);
    start_calls();
  }

  void on(calls_answered& news) {
    for (auto& [id, reply] : news.replies)
      answer(id, std::move(reply));
    start_calls();
  }

  void on(const sandbox_failed& news) {
    if (phase_ >= phase::lost)
      return;
    enter(phase::lost, "lost", news.why);
    if (clients_.empty())
      setup_.events->publish({.body = events::warning{news.why}});
    refuse_all({fault::sandbox_lost, news.why});
  }

  void on(const sandbox_recalled&) {
    compat::post(setup_.owner, abort_run{"its sandbox " + setup_.spec.name +
                                         " was stopped by troupe stop"});
  }

  void on(const sandbox_released& news) {
    phase_ = phase::closing;
    setup_.events->publish(
        {.body = events::sandbox_changed{setup_.spec.name, "closed",
                                         news.unconfirmed.value_or(""),
                                         news.changes_lost}});
    report(news);
  }

  void close() {
    if (std::exchange(phase_, phase::closing) == phase::closing)
      return;
    refuse_all({fault::cancelled, "the sandbox was closed"});
    if (!session_ && setup_.spec.earlier != earlier_sandbox::none) {
      setup_.spec.only_to_collect = true;
      guarded([this] { open_session(); });
    }
    if (!session_)
      return report({});
    if (auto failure = release_session())
      report({.unconfirmed = std::move(failure)});
  }

  /// Says why, if the provider could not even be asked.
  std::optional<std::string> release_session() {
    try {
      if (const auto session = std::exchange(session_, nullptr))
        session->release();
      return std::nullopt;
    } catch (...) {
      return "sandbox " + setup_.spec.name +
             " may still exist: " + text_of(std::current_exception());
    }
  }

  void refuse_all(error why) {
    refusal_ = std::move(why);
    while (!clients_.empty())
      answer(clients_.begin()->first, fail(refusal_));
  }

  void report(sandbox_released news) {
    compat::post(setup_.owner, sandbox_closed{std::move(news)});
    quit();
  }

  void enter(phase next, std::string_view state, std::string detail = {}) {
    phase_ = next;
    setup_.events->publish({.body = events::sandbox_changed{
                                setup_.spec.name, state, std::move(detail)}});
  }

  sandbox_setup setup_;
  phase phase_ = phase::idle;
  std::shared_ptr<sandbox_session> session_;
  call_queue queue_;
  std::unordered_map<ticket, caller> clients_;
  /// Calls whose turn has come, and which wait for the journal. It has been
  /// asked about the first `being_stored_` of them.
  std::deque<std::pair<ticket, sandbox_call>> unsent_;
  std::size_t being_stored_ = 0;
  error refusal_; ///< What every call is told once the sandbox has gone.
};

} // namespace

sandbox_handle spawn_sandbox(caf::actor_system& system, sandbox_setup setup) {
  return system.spawn<sandbox_actor>(std::move(setup));
}

} // namespace troupe::core
