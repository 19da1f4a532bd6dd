#include "providers/builtin.hpp"

#include "providers/mcp/client.hpp"
#include "providers/models/http_model.hpp"
#include "providers/models/managed_agents/session_pool.hpp"
#include "providers/models/managed_agents/traits.hpp"
#include "providers/models/scripted.hpp"
#include "providers/models/vendors.hpp"
#include "providers/sandboxes/hosted/hosted_providers.hpp"
#include "providers/sandboxes/hosted/profiles.hpp"
#include "providers/sandboxes/registry.hpp"
#include "providers/sandboxes/remote/exec_pipes.hpp"
#include "providers/sandboxes/shell_adapter/adapter.hpp"
#include "providers/sandboxes/workspace_sync.hpp"
#include "providers/tools/workspace_tools.hpp"

namespace troupe::core {
namespace {

struct outside_world {
  environment variables;
  std::string program;
  start_queues starts{};
  std::shared_ptr<examined_images> examined =
      std::make_shared<examined_images>();
  io::event_loop loop{};
  io::http_client http{loop, variables};
  http_models models{http, variables};
  hosted::hosted_providers hosted_sandboxes{loop, http, variables, program};
};

} // namespace

catalogue builtin_catalogue(const std::vector<own_provider>& added) {
  catalogue catalogue{.providers = known_providers(),
                      .loop_service = anthropic::service_traits(),
                      .tools = {command_tool()},
                      .model_prefixes = model_prefixes(),
                      .key_variable_of = [](std::string_view name) {
                        const auto* its = vendor_of(name);
                        return its == nullptr || its->key_variables.empty()
                                   ? ""
                                   : its->key_variables.front();
                      }};
  for (const auto& more : {file_tools(), search_tools(), process_tools(),
                           std::vector{image_tool()}, bridge_tools()})
    catalogue.tools.insert(catalogue.tools.end(), more.begin(), more.end());
  for (const auto& service : hosted::profiles())
    catalogue.providers.push_back(service.traits);
  for (const auto& own : added)
    catalogue.providers.push_back(own.traits);
  return catalogue;
}

services builtin_services(environment host, std::vector<own_provider> added,
                          std::string program) {
  // Only the `executor` pointer owns the world. A callback that shared it could
  // destroy the I/O thread from that very thread.
  const std::shared_ptr<outside_world> owner{
      new outside_world{std::move(host), std::move(program)}};
  auto* world = owner.get();
  const auto adapt = [world](plain_sandbox_maker make) {
    return with_workspace_sync(world->loop,
                               adapted(world->loop, std::move(make)),
                               workspace_is::elsewhere);
  };
  const auto provider = [world, added, adapt](const std::string& name) {
    for (const auto& own : added)
      if (own.traits.name == name)
        return adapt(own.make);
    if (auto far = world->hosted_sandboxes.provider(name))
      return far;
    return known_provider(name, world->loop, world->variables, world->starts,
                          world->examined);
  };
  const auto model_for =
      [world](model_choice choice) -> result<std::shared_ptr<model>> {
    if (choice.own)
      return choice.own(world->loop);
    if (choice.script)
      return scripted_model(std::move(choice));
    return world->models.model_for(std::move(choice));
  };
  return {
      .catalogue = builtin_catalogue(added),
      .executor = {owner, &world->loop},
      .provider = provider,
      .model_for = model_for,
      .server_for =
          [world](mcp_settings settings) {
            return mcp_server(world->loop, world->http, std::move(settings),
                              world->variables);
          },
      .adapt = adapt,
      .host_variable =
          [world](const auto& name) { return world->variables.find(name); },
      .loops_for =
          [world](const sandbox_spec& spec) {
            return anthropic::loops_for(world->loop, world->http,
                                        world->variables, world->program, spec);
          },
      .take_commands =
          [world](const std::filesystem::path& run, port_finder find) {
            return serve_exec(world->loop, run, std::move(find));
          },
  };
}

} // namespace troupe::core
