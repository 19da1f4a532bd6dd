#include "runtime/api/owned_sandbox.hpp"

#include <future>

#include "actors/base/run_plan.hpp"
#include "actors/sandbox/sandbox_actor.hpp"
#include "runtime/api/workflow.hpp"

namespace troupe {
namespace {

using core::private_access;

/// Makes one call for a thread that is no actor.
class errand_actor final : public core::sandbox_client::base {
public:
  errand_actor(caf::actor_config& config,
               std::shared_ptr<std::promise<core::sandbox_reply>> answer)
      : core::sandbox_client::base(config), answer_(std::move(answer)) {}

  behavior_type make_behavior() override {
    return {[this](core::call_answered& answered) {
      std::exchange(answer_, nullptr)->set_value(std::move(answered.reply));
      quit();
    }};
  }

  void on_exit() override {
    if (answer_)
      answer_->set_value(core::fail("the sandbox's actor has ended"));
  }

private:
  std::shared_ptr<std::promise<core::sandbox_reply>> answer_;
};

} // namespace

struct sandbox::parts::life {
  core::sandbox_handle actor;
  core::sandbox_spec spec;
  std::shared_ptr<core::sandbox_loans> loans;
  std::shared_future<core::sandbox_released> released;
};

sandbox::parts::parts(runtime_ptr owner, provider given)
    : runtime(std::move(owner)), settings(std::move(given)),
      checked_(flow{.steps = {troupe::run(":")}, .run_on = settings}) {}

sandbox::parts::~parts() {
  close();
}

void sandbox::parts::close() {
  const std::lock_guard held{mutex_};
  if (const auto last = std::exchange(life_, nullptr))
    core::compat::post(last->actor, core::close_sandbox{});
}

core::result<std::shared_ptr<sandbox::parts::life>>
sandbox::parts::current(bool anew) {
  const std::lock_guard held{mutex_};
  if (life_ && !(anew && life_->loans->has_ended))
    return life_;
  const auto& work = *private_access::parts(checked_);
  if (!work.flow)
    return core::fail(errors_in(work.problems));
  if (settings.name.empty() && !settings.own)
    return core::fail("a sandbox needs a provider's name, or your own");
  if (settings.mode == mode::local_dev)
    return core::fail(std::string{core::no_local_dev_when_lent});
  auto& engine = *runtime->engine;
  auto plan = engine.plan(work.flow, plain_options(*runtime, work.source));
  if (!plan)
    return core::fail(errors_in(plan.error()));
  if (life_)
    core::compat::post(life_->actor, core::close_sandbox{});
  else
    runtime->on_closing(shared_from_this(), [this] { close(); });
  auto& site = (*plan)->placements.front();
  site.spec.may_fork = true; // Its flows are yet to come.
  const auto released =
      std::make_shared<std::promise<core::sandbox_released>>();
  life made{.spec = site.spec,
            .loans = std::make_shared<core::sandbox_loans>(),
            .released = released->get_future()};
  made.actor = core::spawn_sandbox(
      engine.system(),
      {.provider = site.provider,
       .spec = site.spec,
       .events = (*plan)->options.events,
       .loans = made.loans,
       .on_released =
           [released](auto report) { released->set_value(std::move(report)); },
       .executor = (*plan)->executor});
  return life_ = std::make_shared<life>(std::move(made));
}

core::result<void> sandbox::parts::lend(const runtime_ptr& borrower,
                                        core::placement_plan& site) {
  if (borrower != runtime)
    return core::fail(
        "a sandbox serves only the flows of the runtime that it was made with");
  return current(false).map([&](const std::shared_ptr<life>& now) {
    site.sandbox = now->actor;
    site.spec = now->spec;
    ++now->loans->open;
    site.loan = {nullptr, [loans = now->loans,
                           &executor = runtime->engine->executor()](void*) {
                   loans->last_returned = executor.now();
                   --loans->open;
                 }};
    site.is_lent = true;
  });
}

core::sandbox_reply sandbox::parts::ask(
    const std::function<core::sandbox_call(const core::sandbox_spec&)>& call,
    bool anew) {
  const auto answered = std::make_shared<std::promise<core::sandbox_reply>>();
  auto answer = answered->get_future();
  {
    const auto inside = runtime->enter();
    const auto now = inside ? current(anew) : core::fail(why_closed(*runtime));
    if (!now)
      return core::fail(now.error());
    const core::sandbox_client errand =
        runtime->engine->system().spawn<errand_actor>(answered);
    const auto id = core::request_id_of(errand->id(), 0);
    core::compat::post((*now)->actor,
                       core::submit_call{id, call((*now)->spec), {errand, id}});
  }
  return answer.get();
}

core::result<bool> sandbox::parts::await_earlier_calls() {
  const auto passed = std::make_shared<std::promise<core::result<bool>>>();
  auto answer = passed->get_future();
  {
    const auto inside = runtime->enter();
    const auto now = inside ? current(false) : core::fail(why_closed(*runtime));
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
  if (const auto inside = runtime->enter())
    if (const auto now = current(false)) {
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
