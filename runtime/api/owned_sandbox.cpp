#include "runtime/api/owned_sandbox.hpp"

#include "providers/state/runs.hpp"
#include "runtime/api/start_run.hpp"
#include "runtime/api/workflow.hpp"

namespace troupe {

sandbox::parts::parts(runtime_ptr owner, provider given)
    : runtime(std::move(owner)), settings(std::move(given)),
      checked_(flow{.steps = {troupe::run(":")}, .run_on = settings}) {
  if (auto first = open())
    instance_ = std::move(*first);
  else
    problem_ = std::move(first.error());
}

sandbox::parts::parts(const parts& parent, instance_ptr fork)
    : runtime(parent.runtime), settings(parent.settings),
      checked_(parent.checked_), instance_(std::move(fork)) {}

// A flow that borrows the sandbox may be its last holder, so this can run in an
// actor.
sandbox::parts::~parts() {
  if (const auto last = instance_.load())
    last->close();
}

core::result<instance_ptr> sandbox::parts::open() const {
  const auto engine = runtime->engine();
  if (!engine)
    return core::fail(runtime->why_closed(), core::fault::sandbox_lost);
  const auto& work = *core::private_access::parts(checked_);
  if (!work.flow)
    return core::fail_as(EINVAL, errors_in(work.problems));
  if (settings.name.empty() && !settings.own)
    return core::fail_as(EINVAL,
                         "a sandbox needs a provider's name, or your own");
  if (work.flow->run_on.settings.mode == core::tool_mode::local_dev)
    return core::fail_as(EINVAL, std::string{core::no_local_dev_when_lent});
  auto options = default_options(*runtime, work.source);
  options.id = core::new_run_id();
  const auto plan = engine->plan(work.flow, std::move(options));
  if (!plan)
    return core::fail_as(EINVAL, errors_in(plan.error()));
  const auto& place = (*plan)->map.placements.front();
  auto& placement = (*plan)->placements.front();
  auto& spec = placement.spec;
  spec.may_fork = true;
  auto of_forks = spec;
  of_forks.settings = for_a_branch(spec.settings, place.is_in_place());
  of_forks.provider = place.provider_of_branches();
  of_forks.resumable = true;
  of_forks.ancestor_folder = spec.folder;
  return sandbox_instance::spawn(
      runtime, *engine,
      std::make_shared<const sandbox_lineage>(
          sandbox_lineage{spec, (*plan)->options.events,
                          placement.provider_of_branches, std::move(of_forks)}),
      spec, placement.provider);
}

core::result<instance_ptr> sandbox::parts::current() const {
  if (auto now = instance_.load())
    return now;
  return core::fail(problem_);
}

void sandbox::parts::renew() {
  const std::lock_guard held{renewing_};
  if (const auto now = instance_.load(); now && now->loans->has_ended)
    if (auto next = open())
      instance_ = std::move(*next);
}

core::result<void> sandbox::parts::lend(const runtime_ptr& borrower,
                                        core::engine& engine,
                                        core::placement_plan& placement) const {
  if (borrower != runtime)
    return core::fail(
        "a sandbox serves only the flows of the runtime that it was made with");
  return current().map([&](const instance_ptr& now) {
    placement.sandbox = now->actor();
    placement.spec = now->lineage->spec;
    placement.spec.name = now->name;
    ++now->loans->borrowers;
    placement.loan = {
        nullptr, [loans = now->loans, &executor = engine.executor()](void*) {
          loans->last_returned = executor.now();
          --loans->borrowers;
        }};
    placement.is_lent = true;
  });
}

} // namespace troupe
