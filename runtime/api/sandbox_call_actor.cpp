#include <troupe/caf.hpp>

#include "messages/protocols/all.hpp"
#include "runtime/api/owned_sandbox.hpp"
#include "runtime/api/owner_monitor_actor.hpp"
#include "runtime/logger_scope.hpp"

namespace troupe {
namespace {

/// The actor behind the public `sandbox_actor` handle. It passes each call to
/// the sandbox's own actor as it comes, and so keeps their order.
class sandbox_call_actor final : public caf::event_based_actor {
public:
  sandbox_call_actor(caf::actor_config& config, sandbox of)
      : caf::event_based_actor(config), sandbox_(std::move(of)) {}

  caf::behavior make_behavior() override {
    return handlers_of(static_cast<calls::any*>(nullptr));
  }

  void on_exit() override {
    for (auto& [number, call] : std::exchange(open_, {})) {
      call.cancel();
      call.deliver(
          tl::unexpected{error{.message = "the sandbox's actor was killed",
                               .kind = error_kind::cancelled}});
    }
    sandbox_.reset();
  }

private:
  using answer = expected<calls::any_answer>;

  struct open_call {
    caf::actor_id sender = 0;
    std::function<void(answer)> deliver;
    std::function<void()> cancel;
  };

  template <class... Calls>
  caf::behavior handlers_of(std::variant<Calls...>*) {
    return {[this](Calls& call) { return take(call); }...,
            [this](cancel_atom) {
              for (const auto& each : open_)
                if (each.second.sender == sender_id())
                  each.second.cancel();
            },
            [this](core::dismiss_run) { quit(); },
            [](core::continue_step& continuation) { continuation.next(); }};
  }

  template <class Call>
  caf::response_promise take(Call& call) {
    const auto sender = sender_id(); // The promise takes it from the message.
    auto promise = make_response_promise();
    start(sender, std::move(call), [promise](answer given) mutable {
      promise.deliver(
          reply<typename Call::answer>{calls::typed<Call>(std::move(given))});
    });
    return promise;
  }

  void start(caf::actor_id sender, calls::any call,
             std::function<void(answer)> deliver) {
    if (!sandbox_)
      return;
    const auto number = ++calls_made_;
    auto cancel = sandbox_->submit(
        std::move(call), [this, self = caf::actor{this}, number](answer given) {
          core::compat::post(
              self, core::continue_step{
                        [this, number, given = std::move(given)]() mutable {
                          if (const auto call = open_.extract(number))
                            call.mapped().deliver(std::move(given));
                        }});
        });
    open_.emplace(number,
                  open_call{sender, std::move(deliver), std::move(cancel)});
  }

  caf::actor_id sender_id() {
    return current_sender() ? current_sender()->id() : 0;
  }

  std::optional<sandbox> sandbox_;
  std::uint64_t calls_made_ = 0;
  std::unordered_map<std::uint64_t, open_call> open_;
};

} // namespace

sandbox_actor make_actor(sandbox of) {
  const auto runtime = core::private_access::parts(of)->runtime;
  const auto engine = runtime->engine();
  if (!engine)
    return {};
  const core::logger_scope borrowed_thread;
  const caf::actor made =
      engine->system().spawn<sandbox_call_actor>(std::move(of));
  // The monitor ends the actor with the runtime.
  runtime->owner_monitor(engine->system()).add(made, {});
  return caf::actor_cast<sandbox_actor>(made);
}

} // namespace troupe
