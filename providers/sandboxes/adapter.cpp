#include "providers/sandboxes/adapter.hpp"

#include <set>

#include "messages/values/overloaded.hpp"
#include "providers/sandboxes/held_lease.hpp"
#include "providers/sandboxes/shell_calls.hpp"

namespace troupe::core {
namespace {

/// One thread takes the calls in order and does the file calls itself. Each
/// command waits on a thread of its own.
class adapted_session final
    : public sandbox_session,
      public std::enable_shared_from_this<adapted_session> {
public:
  adapted_session(io::loop& loop, sandbox_provider::listener tell)
      : loop_(loop), tell_(std::move(tell)) {}

  void submit(ticket id, sandbox_call call) override {
    inbox_.push(submitted{id, std::move(call)});
  }
  void cancel(ticket id) override { inbox_.push(cancelled{id}); }

  /// On another thread, since the one that takes calls may be waiting for an
  /// `execute` that only `shutdown` will end.
  void release() override {
    releasing_ = true;
    inbox_.push(finished{});
    loop_.run_apart([self = shared_from_this()] { self->shut_down(); });
  }

  void run(const plain_sandbox_maker& make, const sandbox_spec& spec) {
    spec_ = spec;
    const auto started = attempt([&]() -> result<void> {
      if (auto taken = take_its_lease(spec); !taken)
        return taken;
      box_ = make();
      auto made = box_->provision(spec);
      allow_shutdown();
      return made.map([&](const std::string& workspace) {
        by_shell::prepare_commands(shell_.emplace(*box_, workspace),
                                   spec.settings);
      });
    });
    allow_shutdown();
    if (started)
      tell_(sandbox_ready{spec.name});
    else
      tell_(sandbox_failed{"the sandbox did not start: " +
                           started.error().message});
    while (!releasing_)
      std::visit([this](auto next) { take(std::move(next)); }, inbox_.take());
  }

  void allow_shutdown() {
    may_shut_down_ = true;
    may_shut_down_.notify_one();
  }

  void shut_down() {
    may_shut_down_.wait(false);
    const auto& spec = spec_;
    sandbox_released report;
    if (const auto ended =
            attempt([&] { return box_ ? box_->shutdown() : result<void>{}; });
        !ended)
      report.unconfirmed =
          "sandbox " + spec.name + " may still exist: " + ended.error().message;
    else if (!spec.leases.empty())
      lease_files{spec.leases, spec.name}.remove();
    loop_.post([self = shared_from_this(), report] {
      self->lease_.reset();
      self->tell_(report);
    });
  }

private:
  struct submitted {
    ticket id = 0;
    sandbox_call call;
  };

  struct cancelled {
    ticket id = 0;
  };

  struct finished {
    ticket id = 0;
  };

  result<void> take_its_lease(const sandbox_spec& spec) {
    if (spec.leases.empty())
      return {};
    auto terms = lease_for(spec, spec.provider);
    terms.foreign = true;
    return take_lease({spec.leases, spec.name}, terms)
        .map([&](descriptor line) {
          loop_.post([self = shared_from_this(), file = line.release()] {
            self->lease_.emplace(
                self->loop_, descriptor{file},
                [tell = self->tell_] { tell(sandbox_recalled{}); });
          });
        });
  }

  /// Whatever a provider throws costs only the call that met it.
  template <class Work>
  static auto attempt(Work work) -> decltype(work()) {
    try {
      return work();
    } catch (const remote_shell::failure& thrown) {
      return fail(thrown.why);
    } catch (const std::exception& thrown) {
      return fail(thrown.what());
    } catch (...) {
      return fail("the provider threw an exception");
    }
  }

  void take(submitted next) {
    const auto id = next.id;
    std::visit(overloaded{
                   [&](run_command& command) { start(id, std::move(command)); },
                   [&](const auto& on_files) {
                     answer(id, attempt([&] {
                              return by_shell::perform(*shell_, on_files);
                            }));
                   },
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

  void start(ticket id, run_command command) {
    running_.insert(id);
    loop_.run_apart(
        [self = shared_from_this(), id, command = std::move(command)] {
          auto reply = attempt(
              [&] { return by_shell::perform(*self->shell_, id, command); });
          self->inbox_.push(finished{id});
          self->answer(id, std::move(reply));
        });
  }

  void answer(ticket id, sandbox_reply reply) {
    if (releasing_)
      return;
    if (!reply && reply.error().kind == fault::sandbox_lost)
      return tell_(sandbox_failed{"the sandbox died during the run: " +
                                  reply.error().message});
    calls_answered one;
    one.replies.emplace_back(id, std::move(reply));
    tell_(std::move(one));
  }

  io::loop& loop_;
  sandbox_provider::listener tell_;
  sandbox_spec spec_;
  std::atomic<bool> may_shut_down_ = false; ///< `provision` has returned.
  std::unique_ptr<plain_sandbox> box_;
  std::optional<remote_shell> shell_;
  std::atomic<bool> releasing_ = false;
  io::inbox<std::variant<submitted, cancelled, finished>> inbox_;
  std::set<ticket> running_;
  std::optional<held_lease> lease_; ///< Of the loop's thread.
};

class adapter final : public sandbox_provider {
public:
  adapter(io::loop& loop, plain_sandbox_maker make)
      : loop_(loop), make_(std::move(make)) {}

  std::shared_ptr<sandbox_session> provision(sandbox_spec spec,
                                             listener tell) override {
    auto session = std::make_shared<adapted_session>(loop_, std::move(tell));
    loop_.run_apart([session, make = make_, spec = std::move(spec)] {
      session->run(make, spec);
    });
    return session;
  }

private:
  io::loop& loop_;
  plain_sandbox_maker make_;
};

} // namespace

std::shared_ptr<sandbox_provider> adapted(io::loop& loop,
                                          plain_sandbox_maker make) {
  return std::make_shared<adapter>(loop, std::move(make));
}

} // namespace troupe::core
