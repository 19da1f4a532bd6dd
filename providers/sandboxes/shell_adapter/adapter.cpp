#include "providers/sandboxes/shell_adapter/adapter.hpp"

#include <set>

#include "providers/sandboxes/guarded.hpp"
#include "providers/sandboxes/shell_adapter/shell_calls.hpp"
#include "providers/sandboxes/shell_adapter/shell_scripts.hpp"
#include "providers/sandboxes/watched_lease.hpp"

namespace troupe::core {
namespace {

/// One thread takes the calls in order and does the file calls itself. Each
/// command, search and call to a process waits on a thread of its own.
class adapted_session final
    : public sandbox_session,
      public std::enable_shared_from_this<adapted_session> {
public:
  adapted_session(io::event_loop& loop, sandbox_provider::listener notify)
      : loop_(loop), notify_(std::move(notify)), lease_(loop) {}

  void submit(request_id id, sandbox_call call) override {
    inbox_.push(submitted{id, std::move(call)});
  }
  void cancel(request_id id) override { inbox_.push(cancelled{id}); }

  /// The shutdown gets a thread of its own, since the thread that takes calls
  /// may be waiting for an `execute` that only `shutdown` will end.
  void release() override {
    releasing_ = true;
    inbox_.push(finished{});
    loop_.run_apart([self = shared_from_this()] { self->shut_down(); });
  }

  void run(const plain_sandbox_maker& make, const sandbox_spec& spec) {
    spec_ = spec;
    auto started = attempt([&] {
      box_ = make();
      managed_ = dynamic_cast<managed_sandbox*>(box_.get());
      return result<void>{};
    });
    reach(phase::provisioning);
    started = started.and_then(
        [this] { return attempt([this] { return start_up(); }); });
    reach(phase::provisioned);
    if (started) {
      notify_(
          sandbox_ready{terms_.label.empty() ? spec.name : terms_.description});
      // Start-up used part of the sandbox's lifetime, so renew it early.
      renew_in(std::min<std::chrono::milliseconds>(renewal_interval(),
                                                   std::chrono::seconds{10}));
    } else {
      notify_(sandbox_failed{"the sandbox did not start: " +
                             started.error().message});
    }
    while (!releasing_)
      std::visit([this](auto next) { take(std::move(next)); }, inbox_.take());
  }

  void shut_down() {
    phase_.wait(phase::making);
    // A failed interrupt only makes the wait for provisioning longer.
    if (managed_ != nullptr)
      std::ignore = guarded([this] { managed_->interrupt(); });
    phase_.wait(phase::provisioning);
    sandbox_released report;
    const auto ended = attempt(
        [&] { return provision_called_ ? box_->shutdown() : result<void>{}; });
    if (!ended)
      report.unconfirmed = "sandbox " + spec_.name +
                           " may still exist: " + ended.error().message;
    // A lease that stays behind is found as an orphan, and reclaimed then.
    std::ignore = guarded([&] { lease_.end(ended.has_value()); });
    notify_(std::move(report));
  }

private:
  enum class phase : std::uint8_t { making, provisioning, provisioned };

  struct submitted {
    request_id id = 0;
    sandbox_call call;
  };

  struct cancelled {
    request_id id = 0;
  };

  struct finished {
    request_id id = 0;
  };

  void reach(phase next) {
    phase_ = next;
    phase_.notify_one();
  }

  result<void> start_up() {
    terms_ = lease_for(spec_, spec_.provider);
    if (managed_ != nullptr)
      options_ = managed_->describe_lease(spec_, terms_);
    terms_.foreign = terms_.label.empty();
    if (auto taken = lease_.take(
            spec_.leases, terms_, options_.watchdog_variables,
            [notify = notify_] { notify(sandbox_stop_requested{}); });
        !taken)
      return taken;
    provision_called_ = true;
    const auto workspace = box_->provision(spec_);
    if (managed_ != nullptr &&
        !(terms_.remote_id = managed_->remote_id()).empty())
      lease_.amend(terms_);
    reach(phase::provisioned);
    return workspace.map([this](const std::string& path) {
      by_shell::prepare_commands(
          shell_.emplace(*box_, path, options_.longest_script), spec_.settings);
      if (!options_.life)
        by_shell::watch_for_silence(*shell_, life());
    });
  }

  std::chrono::seconds life() const {
    return options_.life.value_or(
        std::chrono::ceil<std::chrono::seconds>(spec_.settings.ttl));
  }

  std::chrono::milliseconds renewal_interval() const {
    return std::chrono::milliseconds{life()} / 4;
  }

  /// Renews the sandbox later, so that it does not expire while a model thinks.
  void renew_in(std::chrono::milliseconds delay) {
    loop_.after(delay, [weak = weak_from_this()] {
      if (const auto self = weak.lock(); self && !self->releasing_)
        self->loop_.run_apart([self] { self->renew(); });
    });
  }

  void renew() {
    const auto renewed = attempt([this]() -> result<void> {
      if (!options_.life)
        return by_shell::send_keepalive(*shell_, life());
      return managed_->renew().map_error([](const error& why) {
        return error{fault::sandbox_lost, why.message};
      });
    });
    if (!renewed && renewed.error().kind == fault::sandbox_lost)
      return answer(0, fail(renewed.error()));
    renew_in(renewal_interval());
  }

  /// Whatever a provider throws costs only the call that met it.
  template <class Work>
  static auto attempt(Work work) -> decltype(work()) {
    try {
      return work();
    } catch (const shell_channel::failure& thrown) {
      return fail(thrown.why);
    } catch (const std::exception& thrown) {
      return fail(thrown.what());
    } catch (...) {
      return fail("the provider threw an exception");
    }
  }

  void take(submitted next) {
    const auto id = next.id;
    std::visit(
        [&]<class Call>(Call& call) {
          if constexpr (std::is_same_v<Call, advance_agent_loop>)
            answer(id, fail("this sandbox cannot run an agent's loop"));
          else if constexpr (std::is_same_v<Call, survey_setup>)
            answer(id, fail("this sandbox cannot tell what its setup did"));
          else if constexpr (requires { by_shell::perform(*shell_, id, call); })
            start(id, std::move(call));
          else if constexpr (requires { call.root; })
            answer(id, attempt([&] {
                     return by_shell::perform(
                         call.root.empty()
                             ? *shell_
                             : shell_->in_folder(
                                   by_shell::real_path_of(*shell_, call.root)),
                         call);
                   }));
          else
            answer(id,
                   attempt([&] { return by_shell::perform(*shell_, call); }));
        },
        next.call);
  }

  void take(cancelled next) {
    if (running_.contains(next.id))
      loop_.run_apart([self = shared_from_this(), next] {
        std::ignore = attempt([&]() -> result<void> {
          by_shell::stop(*self->shell_, next.id);
          return {};
        });
      });
  }

  void take(finished next) { running_.erase(next.id); }

  template <class Call>
  void start(request_id id, Call call) {
    if constexpr (std::is_same_v<Call, run_command>)
      if (call.stream != 0)
        return start_streamed(id, std::move(call));
    running_.insert(id);
    loop_.run_apart([self = shared_from_this(), id, call = std::move(call)] {
      auto reply =
          attempt([&] { return by_shell::perform(*self->shell_, id, call); });
      self->inbox_.push(finished{id});
      self->answer(id, std::move(reply));
    });
  }

  /// A stream is over only once its command has been answered.
  void start_streamed(request_id id, run_command call) {
    const auto opened = attempt([&]() -> result<void> {
      by_shell::open_stream(*shell_, call);
      return {};
    });
    if (!opened)
      return answer(id, fail(opened.error()));
    running_.insert(id);
    loop_.run_apart([self = shared_from_this(), id, call = std::move(call)] {
      const auto& shell = *self->shell_;
      self->answer(id,
                   attempt([&] { return by_shell::perform(shell, id, call); }));
      self->inbox_.push(finished{id});
      const auto ended = attempt([&]() -> result<void> {
        by_shell::end_stream(shell, call);
        return {};
      });
      if (!ended && ended.error().kind == fault::sandbox_lost)
        self->answer(0, fail(ended.error()));
    });
  }

  void answer(request_id id, sandbox_reply reply) {
    if (releasing_)
      return;
    if (!reply && reply.error().kind == fault::sandbox_lost)
      return notify_(sandbox_failed{"the sandbox died during the run: " +
                                    reply.error().message});
    calls_answered one;
    one.replies.emplace_back(id, std::move(reply));
    notify_(std::move(one));
  }

  io::event_loop& loop_;
  sandbox_provider::listener notify_;
  sandbox_spec spec_;
  lease terms_;
  watched_lease lease_;
  adapter_options options_;
  std::atomic<phase> phase_ = phase::making;
  bool provision_called_ = false;
  std::unique_ptr<plain_sandbox> box_;
  managed_sandbox* managed_ = nullptr; ///< `box_`, if that is managed.
  std::optional<shell_channel> shell_;
  std::atomic<bool> releasing_ = false;
  io::inbox<std::variant<submitted, cancelled, finished>> inbox_;
  std::set<request_id> running_;
};

class adapter final : public sandbox_provider {
public:
  adapter(io::event_loop& loop, plain_sandbox_maker make, result<void> usable)
      : loop_(loop), make_(std::move(make)), usable_(std::move(usable)) {}

  result<void> can_provision(const sandbox_spec&) const override {
    return usable_;
  }

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener notify) override {
    auto session = std::make_shared<adapted_session>(loop_, std::move(notify));
    loop_.run_apart([session, make = make_, spec = std::move(spec)] {
      session->run(make, spec);
    });
    return session;
  }

private:
  io::event_loop& loop_;
  plain_sandbox_maker make_;
  result<void> usable_;
};

} // namespace

std::shared_ptr<sandbox_provider>
adapted(io::event_loop& loop, plain_sandbox_maker make, result<void> usable) {
  return std::make_shared<adapter>(loop, std::move(make), std::move(usable));
}

} // namespace troupe::core
