#include "providers/models/managed_agents/session_pool.hpp"

#include <list>

#include <fmt/format.h>

#include "providers/models/managed_agents/session.hpp"
#include "providers/sandboxes/guarded.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"
#include "providers/sandboxes/watched_lease.hpp"

namespace troupe::core::anthropic {
namespace {

/// Gives each conversation a session, and queues those beyond `most_sessions`.
/// The pool's state belongs to the event loop's thread, and its lease to the
/// sessions' threads.
class session_pool final : public hosted_loops,
                           public std::enable_shared_from_this<session_pool> {
public:
  session_pool(io::event_loop& loop, std::shared_ptr<api_client> service,
               environment host, std::filesystem::path leases, lease terms)
      : loop_(loop), service_(std::move(service)), host_(std::move(host)),
        leases_(std::move(leases)), terms_(std::move(terms)), lease_(loop) {}

  result<std::shared_ptr<model>>
  model_for(model_choice choice, std::optional<service_toolset> own) override;

  cancellation attend(const model_request& conversation,
                      std::function<void(result<void>)> notify) override {
    const auto* key = &conversation;
    const auto self = shared_from_this();
    loop_.post([self, key, is_delegated = conversation.is_delegated,
                notify = std::move(notify)] {
      auto& queue = self->waiting_;
      self->conversations_[key] = {
          queue.insert(is_delegated ? queue.begin() : queue.end(),
                       {key, notify, is_delegated})};
      self->start_waiting();
    });
    return [self, key] { self->loop_.post([=] { self->close(key); }); };
  }

  void on_stop_request(std::function<void()> then) override {
    loop_.post([self = shared_from_this(), then = std::move(then)] {
      self->on_stop_request_ = then;
    });
  }

  void stop(std::function<void(sandbox_released)> done) override {
    loop_.post([self = shared_from_this(), done = std::move(done)] {
      self->is_stopping_ = true;
      self->on_stop_request_ = nullptr;
      self->when_stopped_ = done;
      while (!self->conversations_.empty())
        self->close(self->conversations_.begin()->first);
      self->release_if_idle();
    });
  }

  void ask(const model_request* key, turn next) {
    loop_.post([self = shared_from_this(), key, next = std::move(next)] {
      if (const auto found = self->conversations_.find(key);
          found != self->conversations_.end() && found->second.running)
        found->second.running->ask(next);
      else
        next.done(
            tl::unexpected{model_failure{{fault::cancelled, "cancelled"}}});
    });
  }

  std::string endpoint() const { return service_->address() + "/sessions"; }

private:
  struct waiter {
    const model_request* key = nullptr;
    std::function<void(result<void>)> notify;
    /// A delegate does not wait, since its caller may hold the last session.
    bool is_delegated = false;
  };

  struct conversation_entry {
    std::list<waiter>::iterator in_queue; ///< Valid until `running` is set.
    std::shared_ptr<session> running;
  };

  void start_waiting() {
    for (; !is_stopping_ && !waiting_.empty() &&
           (running_ < most_sessions || waiting_.front().is_delegated);
         waiting_.pop_front()) {
      const auto& notify = waiting_.front().notify;
      const auto running = conversations_.at(waiting_.front().key).running =
          std::make_shared<session>(
              loop_, session::setup{service_, ++started_, [notify](error why) {
                                      notify(fail(std::move(why)));
                                    }});
      ++running_;
      loop_.run_apart(
          [self = shared_from_this(), running, notify = notify]() mutable {
            std::exchange(notify, nullptr)(
                guarded([&] { return self->take_lease_once(); }));
            const auto ran = guarded(
                [&] { return result<bool>{running->run(self->terms_.label)}; });
            self->loop_.post([self, is_gone = ran.value_or(false)] {
              self->needs_sweep_ = self->needs_sweep_ || !is_gone;
              --self->running_;
              self->start_waiting();
              self->release_if_idle();
            });
          });
    }
  }

  void close(const model_request* key) {
    const auto found = conversations_.extract(key);
    if (found && found.mapped().running)
      found.mapped().running->end();
    else if (found)
      waiting_.erase(found.mapped().in_queue);
  }

  result<void> take_lease_once() {
    std::call_once(leasing_, [this] {
      terms_.label =
          hosted::new_label(hosted::owner_for(leases_, terms_.provider));
      terms_.description =
          fmt::format("sessions at {}, titled {}", loop_host, terms_.label);
      leased_ = lease_.take(leases_, terms_, host_, [weak = weak_from_this()] {
        if (const auto self = weak.lock(); self && self->on_stop_request_)
          self->on_stop_request_();
      });
    });
    return leased_;
  }

  void release_if_idle() {
    if (running_ > 0 || !when_stopped_)
      return;
    loop_.run_apart([self = shared_from_this(), sweeps = needs_sweep_,
                     done = std::exchange(when_stopped_, nullptr)] {
      const auto released = guarded(
          [&] { return result<sandbox_released>{self->release(sweeps)}; });
      done(released ? *released
                    : sandbox_released{.unconfirmed =
                                           "hosted sessions may still exist: " +
                                           released.error().message});
    });
  }

  sandbox_released release(bool sweeps) {
    const auto gone =
        sweeps ? service_->remove_labelled(terms_.label) : outcome<void>{};
    lease_.end(gone.has_value());
    if (gone)
      return {};
    return {.unconfirmed = fmt::format(
                "sessions titled {} may still exist ({}){}", terms_.label,
                service_->explain(gone.error()).message,
                leases_.empty()
                    ? ""
                    : "; reclaim them with: troupe stop " + terms_.sandbox)};
  }

  io::event_loop& loop_;
  std::shared_ptr<api_client> service_;
  environment host_;
  std::filesystem::path leases_;
  lease terms_;
  watched_lease lease_;
  std::once_flag leasing_;
  result<void> leased_;

  std::list<waiter> waiting_;
  std::unordered_map<const model_request*, conversation_entry> conversations_;
  std::uint64_t started_ = 0;
  std::size_t running_ = 0;
  bool needs_sweep_ = false;
  bool is_stopping_ = false;
  std::function<void()> on_stop_request_;
  std::function<void(sandbox_released)> when_stopped_;
};

/// Presents the pool's sessions to the model gate as a model.
class session_model final : public model {
public:
  session_model(std::shared_ptr<session_pool> sessions, session_terms terms,
                std::optional<model_price> price)
      : sessions_(std::move(sessions)), terms_(std::move(terms)),
        price_(price) {}

  /// The cancellation does nothing: only a step that is ending cancels a turn,
  /// and that step also ends its session.
  cancellation complete(const model_request& request,
                        std::function<void(model_result)> done) override {
    sessions_->ask(&request, {{request, ""}, terms_, std::move(done)});
    return [] {};
  }

  std::string endpoint() const override { return sessions_->endpoint(); }
  std::string name() const override { return terms_.model_name; }

  /// The list price does not apply, since the service also charges for time.
  std::optional<model_price> price() const override { return price_; }

private:
  std::shared_ptr<session_pool> sessions_;
  session_terms terms_;
  std::optional<model_price> price_;
};

result<std::shared_ptr<model>>
session_pool::model_for(model_choice choice,
                        std::optional<service_toolset> own) {
  auto name = choice.name.substr(choice.name.find('/') + 1);
  if (name.empty())
    return fail("the model's name is missing after its prefix");
  return std::make_shared<session_model>(
      shared_from_this(),
      session_terms{std::move(name), choice.idle_timeout, std::move(own)},
      choice.price);
}

} // namespace

result<std::shared_ptr<hosted_loops>>
loops_for(io::event_loop& loop, io::http_client& http, const environment& host,
          const std::string& program, const sandbox_spec& spec) {
  auto service = api_client::of(http, host);
  if (!service)
    return fail(service.error());
  auto terms = lease_for(spec, "");
  terms.remove = stop_command(program, spec.name);
  terms.environment = (*service)->lease_variables();
  return std::make_shared<session_pool>(loop, std::move(*service), host,
                                        spec.leases, std::move(terms));
}

} // namespace troupe::core::anthropic
