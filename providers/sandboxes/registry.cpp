#include "providers/sandboxes/registry.hpp"

#include "providers/sandboxes/guest_provider.hpp"
#include "providers/sandboxes/workspace_sync.hpp"

namespace troupe::core {
namespace {

provider_traits container(const char* name, const char* place) {
  return {.name = name,
          .place = place,
          .protection =
              "Commands see only the image and the workspace. They run as the "
              "container's root, and share its engine's kernel.",
          .runs_images = true,
          .cuts_network = true,
          .runs_loops = true};
}

} // namespace

std::vector<provider_traits> known_providers() {
  const std::string unguarded =
      " is not a security boundary: commands run as you, and can reach your "
      "files and the network.";
  const std::string if_mapped =
      " Where the kernel refuses namespaces, /workspace is not mounted but "
      "rewritten in the text "
      "of commands";
  return {
      {.name = "local",
       .place = "a new folder on this machine",
       .protection = "local" + unguarded + if_mapped +
                     ", and commands can also see your other processes."},
      {.name = "subprocess",
       .place = "a new folder on this machine",
       .protection =
           "subprocess" + unguarded +
           " Refusing paths outside the workspace is only a guard rail." +
           if_mapped + ".",
       .guards_paths = true},
      {.name = std::string{launch_directory_provider},
       .place = "your own folder",
       .protection = "inplace" + unguarded + " Changes are made for real.",
       .in_place = true},
      {.name = "sandlock",
       .place = "a new folder on this machine, under Landlock and seccomp",
       .protection = "Commands can write only the workspace and a private "
                     "temporary folder, and read "
                     "only those and the system's folders. They cannot touch "
                     "other processes." +
                     if_mapped + ", and nothing stops chmod.",
       .cuts_network = true,
       .offline = true},
      container("docker", "a Docker container"),
      container("podman", "a Podman container"),
      container("container", "a container of Docker, or else of Podman"),
      {.name = "ssh",
       .place = "another machine",
       .protection = "This machine is out of their reach, but there commands "
                     "run as your account, "
                     "with all that it may do.",
       .over_ssh = true},
      {.name = "kubernetes",
       .place = "a pod",
       .protection = "Commands see only the image and the workspace, and get "
                     "no service-account token. They reach whatever the "
                     "cluster's network lets them, and share its node's kernel "
                     "unless a runtime_class says otherwise.",
       .runs_images = true,
       .runs_pods = true},
      {.name = "remote",
       .place = "what a troupe serve offers",
       .protection = "What it isolates is up to that server. Its other clients "
                     "work in the same files, and it outlives the run.",
       .is_served = true},
  };
}

std::shared_ptr<sandbox_provider> known_provider(const std::string& name,
                                                 io::event_loop& loop,
                                                 const environment& host) {
  const auto carrying = [&](auto plan, workspace_is where) {
    return with_workspace_sync(loop,
                               std::make_shared<guest_provider>(
                                   loop,
                                   [&host, plan](const sandbox_spec& spec) {
                                     return plan(spec, host);
                                   }),
                               where);
  };
  if (name == "local" || name == "subprocess")
    return carrying(plan_local, workspace_is::the_run_s_folder);
  if (name == "sandlock")
    return carrying(plan_sandlock, workspace_is::the_run_s_folder);
  if (name == launch_directory_provider)
    return carrying(plan_inplace, workspace_is::the_project);
  if (name == "ssh")
    return carrying(plan_ssh, workspace_is::elsewhere);
  if (name == "kubernetes")
    return carrying(plan_kubernetes, workspace_is::elsewhere);
  if (name == "remote")
    return carrying(plan_remote, workspace_is::served);
  // Here, since a plan may be made on an actor's thread, which must not block.
  const auto engine = find_engine(name, host);
  return carrying(
      [engine](const sandbox_spec& spec, const environment& seen) {
        return plan_container(engine, spec, seen);
      },
      engine.is_remote ? workspace_is::elsewhere
                       : workspace_is::the_run_s_folder);
}

} // namespace troupe::core
