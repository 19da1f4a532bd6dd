#include "runtime/api/owned_sandbox.hpp"

#include <future>

#include "actors/base/run_plan.hpp"
#include "actors/sandbox/sandbox_actor.hpp"
#include "providers/state/runs.hpp"
#include "runtime/api/sandbox_call_actor.hpp"
#include "runtime/api/start_run.hpp"
#include "runtime/api/workflow.hpp"

namespace troupe {

struct sandbox::parts::instance {
  core::sandbox_handle actor;
  core::sandbox_spec spec;
  std::shared_ptr<core::sandbox_loans> loans;
  std::shared_future<core::sandbox_released> released;
};

sandbox::parts::parts(runtime_ptr owner, provider given)
    : runtime(std::move(owner)), settings(std::move(given)),
      checked_(flow{.steps = {troupe::run(":")}, .run_on = settings}) {}

// A flow that borrows the sandbox may be its last holder, so this can run in an
// actor. It needs no lock, since nobody else has the sandbox by then.
sandbox::parts::~parts() {
  close_instance();
}

void sandbox::parts::close_instance() {
  if (const auto last = std::exchange(instance_, nullptr))
    core::compat::post(last->actor, core::close_sandbox{});
}

core::result<std::shared_ptr<sandbox::parts::instance>>
sandbox::parts::current(core::engine& engine, bool restart) {
  const std::lock_guard held{mutex_};
  if (instance_ && !(restart && instance_->loans->has_ended))
    return instance_;
  const auto& work = *core::private_access::parts(checked_);
  if (!work.flow)
    return core::fail(errors_in(work.problems));
  if (settings.name.empty() && !settings.own)
    return core::fail("a sandbox needs a provider's name, or your own");
  if (settings.mode == mode::local_dev)
    return core::fail(std::string{core::no_local_dev_when_lent});
  auto options = default_options(*runtime, work.source);
  options.id = core::new_run_id();
  auto plan = engine.plan(work.flow, std::move(options));
  if (!plan)
    return core::fail(errors_in(plan.error()));
  if (instance_)
    core::compat::post(instance_->actor, core::close_sandbox{});
  else
    runtime->on_closing(shared_from_this(), [this] {
      const std::lock_guard closing{mutex_};
      close_instance();
    });
  auto& placement = (*plan)->placements.front();
  placement.spec.may_fork = true; // Any flow that borrows it may fork it.
  const auto released =
      std::make_shared<std::promise<core::sandbox_released>>();
  instance made{.spec = placement.spec,
                .loans = std::make_shared<core::sandbox_loans>(),
                .released = released->get_future()};
  made.actor = core::spawn_sandbox(
      engine.system(),
      {.provider = placement.provider,
       .spec = placement.spec,
       .events = (*plan)->options.events,
       .loans = made.loans,
       .on_released =
           [released](auto report) { released->set_value(std::move(report)); },
       .executor = (*plan)->executor});
  return instance_ = std::make_shared<instance>(std::move(made));
}

core::result<void> sandbox::parts::lend(const runtime_ptr& borrower,
                                        core::engine& engine,
                                        core::placement_plan& placement) {
  if (borrower != runtime)
    return core::fail(
        "a sandbox serves only the flows of the runtime that it was made with");
  return current(engine, false).map([&](const std::shared_ptr<instance>& now) {
    placement.sandbox = now->actor;
    placement.spec = now->spec;
    ++now->loans->borrowers;
    placement.loan = {
        nullptr, [loans = now->loans, &executor = engine.executor()](void*) {
          loans->last_returned = executor.now();
          --loans->borrowers;
        }};
    placement.is_lent = true;
  });
}

core::sandbox_reply sandbox::parts::call(
    const std::function<core::sandbox_call(const core::sandbox_spec&)>&
        make_call,
    bool restart) {
  std::future<core::sandbox_reply> answer;
  {
    const auto engine = runtime->engine();
    const auto now =
        engine ? current(*engine, restart) : core::fail(runtime->why_closed());
    if (!now)
      return core::fail(now.error());
    answer = call_from_thread(engine->system(), (*now)->actor,
                              make_call((*now)->spec));
  }
  return answer.get();
}

core::result<bool> sandbox::parts::await_earlier_calls() {
  const auto passed = std::make_shared<std::promise<core::result<bool>>>();
  auto answer = passed->get_future();
  {
    const auto engine = runtime->engine();
    const auto now =
        engine ? current(*engine, false) : core::fail(runtime->why_closed());
    if (!now)
      return core::fail(now.error());
    core::compat::post((*now)->actor,
                       core::await_earlier_calls{[passed](auto exists) {
                         passed->set_value(std::move(exists));
                       }});
  }
  return answer.get();
}

core::result<void> sandbox::parts::stop() {
  std::shared_future<core::sandbox_released> released;
  if (const auto engine = runtime->engine())
    if (const auto now = current(*engine, false)) {
      core::compat::post((*now)->actor, core::close_sandbox{});
      released = (*now)->released;
    }
  if (!released.valid())
    return {};
  const auto& report = released.get();
  if (const auto& why =
          report.unconfirmed ? report.unconfirmed : report.failure)
    return core::fail(*why);
  return {};
}

} // namespace troupe
