#include "providers/sandboxes/registry.hpp"

#include "providers/sandboxes/guest_provider.hpp"
#include "providers/sandboxes/traits.hpp"
#include "providers/sandboxes/workspace_sync.hpp"

namespace troupe::core {
namespace {

using provider_ptr = std::shared_ptr<sandbox_provider>;

template <class Plan>
provider_ptr carrying_the_guest(Plan plan, workspace_is where,
                                io::event_loop& loop, const environment& host) {
  return with_workspace_sync(
      loop,
      std::make_shared<guest_provider>(
          loop,
          [&host, plan](const sandbox_spec& spec) { return plan(spec, host); }),
      where);
}

template <auto Plan, workspace_is Where>
provider_ptr make_planned(const std::string&, io::event_loop& loop,
                          const environment& host) {
  return carrying_the_guest(Plan, Where, loop, host);
}

provider_ptr make_container(const std::string& name, io::event_loop& loop,
                            const environment& host) {
  // The engine is found now, because a plan may be made on an actor's thread,
  // which must not block.
  const auto engine = find_engine(name, host);
  return carrying_the_guest(
      [engine](const sandbox_spec& spec, const environment& seen) {
        return plan_container(engine, spec, seen);
      },
      engine.is_remote ? workspace_is::elsewhere
                       : workspace_is::the_run_s_folder,
      loop, host);
}

struct registered_provider {
  provider_traits (*traits)();
  provider_ptr (*make)(const std::string& name, io::event_loop&,
                       const environment&);
};

/// The order is that of hints, of `troupe doctor` and of the schema.
constexpr registered_provider registry[] = {
    {local_traits, make_planned<plan_local, workspace_is::the_run_s_folder>},
    {subprocess_traits,
     make_planned<plan_local, workspace_is::the_run_s_folder>},
    {inplace_traits, make_planned<plan_inplace, workspace_is::the_project>},
    {sandlock_traits,
     make_planned<plan_sandlock, workspace_is::the_run_s_folder>},
    {docker_traits, make_container},
    {podman_traits, make_container},
    {any_container_traits, make_container},
    {ssh_traits, make_planned<plan_ssh, workspace_is::elsewhere>},
    {kubernetes_traits, make_planned<plan_kubernetes, workspace_is::elsewhere>},
    {remote_traits, make_planned<plan_remote, workspace_is::served>},
};

/// Stands for a name that is not registered, and refuses to make a sandbox.
class unknown_provider final : public sandbox_provider {
public:
  explicit unknown_provider(const std::string& name)
      : why_("no provider is named '" + name + "'") {}

  result<void> can_provision(const sandbox_spec&) const override {
    return fail(why_);
  }

  std::shared_ptr<sandbox_session> provision(sandbox_spec,
                                             listener notify) override {
    notify(sandbox_failed{why_});
    return std::make_shared<failed_session>(std::move(notify));
  }

private:
  struct failed_session final : sandbox_session {
    explicit failed_session(listener to) : notify(std::move(to)) {}

    void submit(request_id, sandbox_call) override {}
    void cancel(request_id) override {}
    void release() override { notify(sandbox_released{}); }

    listener notify;
  };

  std::string why_;
};

} // namespace

std::vector<provider_traits> known_providers() {
  std::vector<provider_traits> all;
  for (const auto& entry : registry)
    all.push_back(entry.traits());
  return all;
}

std::shared_ptr<sandbox_provider> known_provider(const std::string& name,
                                                 io::event_loop& loop,
                                                 const environment& host) {
  for (const auto& entry : registry)
    if (entry.traits().name == name)
      return entry.make(name, loop, host);
  return std::make_shared<unknown_provider>(name);
}

} // namespace troupe::core
