#include "providers/builtin.hpp"

#include "providers/models/chat_completions.hpp"
#include "providers/models/scripted.hpp"
#include "providers/sandboxes/guest_provider.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe {
namespace {

struct builtin_provider {
  provider_traits traits;
  launch_plan (*plan)(const sandbox_spec&, const environment&);
};

std::vector<builtin_provider> builtin_providers() {
  return {
      {{.name = "local",
        .place = "a new folder on this machine",
        .protection =
            "local is not a security boundary: commands run as you, and can "
            "reach your files and the network. Where the kernel refuses "
            "namespaces, /workspace is not mounted but rewritten in the text "
            "of commands, and commands can also see your other processes."},
       plan_local},
      {{.name = "docker",
        .place = "a Docker container on this machine",
        .protection =
            "Commands see only the image and the workspace. They run as the "
            "container's root, share this machine's kernel, and can reach the "
            "network.",
        .runs_images = true},
       plan_docker},
      {{.name = std::string{launch_directory_provider},
        .place = "the launch directory",
        .protection = "This is not a security boundary: commands run as you, "
                      "and change your files for real."},
       plan_inplace},
  };
}

struct outside_world {
  environment variables;
  io::loop loop{};
  io::http_client http{loop};
};

} // namespace

catalogue builtin_catalogue() {
  catalogue names{.tools = file_tools(), .model_prefixes = {"openai"}};
  names.tools.insert(names.tools.begin(), command_tool());
  for (auto& provider : builtin_providers())
    names.providers.push_back(std::move(provider.traits));
  return names;
}

services builtin_services(environment host) {
  // Only `machine` owns the world, so that it never ends on its own thread.
  const std::shared_ptr<outside_world> owner{
      new outside_world{std::move(host)}};
  auto* world = owner.get();
  const auto provider =
      [world](const std::string& name) -> std::shared_ptr<sandbox_provider> {
    for (const auto& known : builtin_providers())
      if (known.traits.name == name)
        return std::make_shared<guest_provider>(
            world->loop, [world, plan = known.plan](const sandbox_spec& spec) {
              return plan(spec, world->variables);
            });
    return nullptr;
  };
  const auto model_for =
      [world](model_choice choice) -> result<std::shared_ptr<model>> {
    if (choice.script)
      return scripted_model(std::move(choice));
    // Past its prefix; without one, `find` wraps round to the start.
    choice.name.erase(0, choice.name.find('/') + 1);
    return chat_completions(world->http, std::move(choice), world->variables);
  };
  return {
      .names = builtin_catalogue(),
      .machine = {owner, &world->loop},
      .provider = provider,
      .model_for = model_for,
      .host_variable =
          [world](const auto& name) { return world->variables.find(name); },
  };
}

} // namespace troupe
