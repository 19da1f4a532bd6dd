#include "providers/sandboxes/registry.hpp"

#include "providers/sandboxes/guest_provider.hpp"
#include "providers/sandboxes/image_store.hpp"
#include "providers/sandboxes/traits.hpp"
#include "providers/sandboxes/workspace_sync.hpp"

namespace troupe::core {
namespace {

using provider_ptr = std::shared_ptr<sandbox_provider>;

/// What every provider is made with.
struct provider_context {
  const std::string& name;
  io::event_loop& loop;
  const environment& host;
  const start_queues& starts;
  const std::shared_ptr<examined_images>& examined;
};

template <class Plan>
provider_ptr
carrying_the_guest(const provider_context& with, Plan plan, workspace_is where,
                   fork_support forks, start_queues::queue starts,
                   decltype(guest_provider::objection) objection = {}) {
  auto inner = std::make_shared<guest_provider>(
      with.loop,
      [&host = with.host, plan](const sandbox_spec& spec) {
        return plan(spec, host);
      },
      guest_provider::usual_heartbeat, std::move(starts));
  inner->objection = std::move(objection);
  return with_workspace_sync(with.loop, std::move(inner), where,
                             std::move(forks));
}

template <auto Plan, workspace_is Where = workspace_is::the_run_s_folder>
provider_ptr make_on_host(const provider_context& with) {
  return carrying_the_guest(
      with, Plan, Where, {outside_changes::shared, tries_namespaces(with.host)},
      with.starts.processes);
}

provider_ptr make_sandlock(const provider_context& with) {
  const bool has_namespaces = tries_namespaces(with.host);
  return carrying_the_guest(
      with, plan_sandlock, workspace_is::the_run_s_folder,
      {outside_changes::shared, has_namespaces}, with.starts.processes,
      [has_namespaces](const sandbox_spec& spec) -> result<void> {
        if (!has_namespaces && spec.settings.network != true &&
            spec.settings.needs_a_proxy())
          return fail(std::string{wire::no_network_namespace});
        return {};
      });
}

provider_ptr make_container(const provider_context& with) {
  // The engine is found now, because a plan may be made on an actor's thread,
  // which must not block.
  const auto engine = find_engine(with.name, with.host);
  return carrying_the_guest(
      with,
      [engine, examined = with.examined](const sandbox_spec& spec,
                                         const environment& seen) {
        return plan_container(engine, spec, seen, examined);
      },
      engine.is_remote ? workspace_is::elsewhere
                       : workspace_is::the_run_s_folder,
      {outside_changes::committed, !engine.is_remote && !engine.uses_selinux,
       std::make_shared<image_store>(engine, with.host)},
      with.starts.containers);
}

provider_ptr make_ssh(const provider_context& with) {
  return carrying_the_guest(with, plan_ssh, workspace_is::elsewhere,
                            {outside_changes::shared}, with.starts.connections);
}

provider_ptr make_pod(const provider_context& with) {
  return carrying_the_guest(with, plan_kubernetes, workspace_is::elsewhere,
                            {outside_changes::lost}, with.starts.pods);
}

provider_ptr make_remote(const provider_context& with) {
  return carrying_the_guest(with, plan_remote, workspace_is::served, {},
                            with.starts.connections);
}

struct registered_provider {
  provider_traits (*traits)();
  provider_ptr (*make)(const provider_context&);
};

/// The order is that of hints, of `troupe doctor` and of the schema.
constexpr registered_provider registry[] = {
    {local_traits, make_on_host<plan_local>},
    {subprocess_traits, make_on_host<plan_local>},
    {inplace_traits, make_on_host<plan_inplace, workspace_is::the_project>},
    {sandlock_traits, make_sandlock},
    {docker_traits, make_container},
    {podman_traits, make_container},
    {any_container_traits, make_container},
    {ssh_traits, make_ssh},
    {kubernetes_traits, make_pod},
    {remote_traits, make_remote},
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

std::shared_ptr<sandbox_provider>
known_provider(const std::string& name, io::event_loop& loop,
               const environment& host, const start_queues& starts,
               const std::shared_ptr<examined_images>& examined) {
  for (const auto& entry : registry)
    if (entry.traits().name == name)
      return entry.make({name, loop, host, starts, examined});
  return std::make_shared<unknown_provider>(name);
}

} // namespace troupe::core
