#include "providers/models/managed_agents/loops.hpp"

#include <list>

#include <fmt/format.h>

#include "providers/models/managed_agents/session.hpp"
#include "providers/sandboxes/hosted/owner_labels.hpp"
#include "providers/sandboxes/watched_lease.hpp"

namespace troupe::core::anthropic {
namespace {

/// Its books are kept on the loop's thread, and its lease on the sessions'.
class run_sessions final : public hosted_loops,
                           public std::enable_shared_from_this<run_sessions> {
public:
  run_sessions(io::event_loop& loop, std::shared_ptr<account> service,
               environment host, std::filesystem::path leases, lease terms)
      : loop_(loop), service_(std::move(service)), host_(std::move(host)),
        leases_(std::move(leases)), terms_(std::move(terms)), lease_(loop) {}

  result<std::shared_ptr<model>>
  model_for(model_choice choice, std::optional<service_toolset> own) override;

  cancellation attend(const model_request& conversation,
                      std::function<void(result<void>)> tell) override {
    const auto* key = &conversation;
    const auto self = shared_from_this();
    loop_.post([self, key, tell = std::move(tell)] {
      self->attended_[key] = {
          self->waiting_.insert(self->waiting_.end(), {key, tell})};
      self->admit();
    });
    return [self, key] { self->loop_.post([=] { self->dismiss(key); }); };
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
      while (!self->attended_.empty())
        self->dismiss(self->attended_.begin()->first);
      self->release_if_idle();
    });
  }

  void ask(const model_request* key, turn next) {
    loop_.post([self = shared_from_this(), key, next = std::move(next)] {
      if (const auto found = self->attended_.find(key);
          found != self->attended_.end() && found->second.seated)
        found->second.seated->ask(next);
      else
        next.done(
            tl::unexpected{model_failure{{fault::cancelled, "cancelled"}}});
    });
  }

  std::string endpoint() const { return service_->address() + "/sessions"; }

private:
  struct applicant {
    const model_request* key = nullptr;
    std::function<void(result<void>)> tell;
  };

  struct attendance {
    std::list<applicant>::iterator in_line; ///< Until it is seated.
    std::shared_ptr<session> seated;
  };

  void admit() {
    for (; !is_stopping_ && !waiting_.empty() && running_ < most_sessions;
         waiting_.pop_front()) {
      const auto& tell = waiting_.front().tell;
      const auto seated = attended_.at(waiting_.front().key).seated =
          std::make_shared<session>(
              loop_, session::setup{service_, ++admitted_, [tell](error why) {
                                      tell(fail(std::move(why)));
                                    }});
      ++running_;
      loop_.run_apart(
          [self = shared_from_this(), seated, tell = tell]() mutable {
            std::exchange(tell, nullptr)(self->take_lease_once());
            self->loop_.post([self, is_gone = seated->run(self->terms_.label)] {
              self->needs_sweep_ = self->needs_sweep_ || !is_gone;
              --self->running_;
              self->admit();
              self->release_if_idle();
            });
          });
    }
  }

  void dismiss(const model_request* key) {
    const auto found = attended_.extract(key);
    if (found && found.mapped().seated)
      found.mapped().seated->end();
    else if (found)
      waiting_.erase(found.mapped().in_line);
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
      done(self->release(sweeps));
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
  std::shared_ptr<account> service_;
  environment host_;
  std::filesystem::path leases_;
  lease terms_;
  watched_lease lease_;
  std::once_flag leasing_;
  result<void> leased_;

  std::list<applicant> waiting_;
  std::unordered_map<const model_request*, attendance> attended_;
  std::uint64_t admitted_ = 0;
  std::size_t running_ = 0;
  bool needs_sweep_ = false;
  bool is_stopping_ = false;
  std::function<void()> on_stop_request_;
  std::function<void(sandbox_released)> when_stopped_;
};

class session_model final : public model {
public:
  session_model(std::shared_ptr<run_sessions> sessions, session_terms terms)
      : sessions_(std::move(sessions)), terms_(std::move(terms)) {}

  /// A turn is withdrawn only by a step that is ending, and so ends its
  /// session.
  cancellation complete(const model_request& request,
                        std::function<void(model_result)> done) override {
    sessions_->ask(&request, {{request, ""}, terms_, std::move(done)});
    return [] {};
  }

  std::string endpoint() const override { return sessions_->endpoint(); }
  std::string name() const override { return terms_.model_name; }

private:
  std::shared_ptr<run_sessions> sessions_;
  session_terms terms_;
};

result<std::shared_ptr<model>>
run_sessions::model_for(model_choice choice,
                        std::optional<service_toolset> own) {
  auto name = choice.name.substr(choice.name.find('/') + 1);
  if (name.empty())
    return fail("the model's name is missing after its prefix");
  return std::make_shared<session_model>(
      shared_from_this(),
      session_terms{std::move(name), choice.idle_timeout, std::move(own)});
}

} // namespace

result<std::shared_ptr<hosted_loops>>
loops_for(io::event_loop& loop, io::http_client& http, const environment& host,
          const std::string& program, const sandbox_spec& spec) {
  auto service = account::of(http, host);
  if (!service)
    return fail(service.error());
  auto terms = lease_for(spec, "");
  terms.remove = stop_command(program, spec.name);
  terms.environment = (*service)->whereabouts();
  return std::make_shared<run_sessions>(loop, std::move(*service), host,
                                        spec.leases, std::move(terms));
}

} // namespace troupe::core::anthropic
