// Reads the agents of a workflow.

#include <fmt/format.h>

#include "config/loading.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

void read_persona(file_scope& file, fields& keys, agent& who) {
  const auto role = keys.text(keys_of::agent<>["role"]).value_or("");
  if (!role.empty() || file.is_team)
    who.role = file.parse(role.empty() ? who.id : role);
  who.goal = file.parse(keys.text(keys_of::agent<>["goal"]).value_or(""));
  std::string persona{
      trim(keys.text(keys_of::agent<>["backstory"]).value_or(""))};
  const auto instructions =
      keys.text(keys_of::agent<>["instructions"]).value_or("");
  if (!trim(instructions).empty())
    persona.append(persona.empty() ? "" : "\n").append(trim(instructions));
  who.instructions = file.parse(persona);
}

bool names_a_loop_provider(const node::entry* written, const catalogue& names) {
  const auto* traits =
      written != nullptr
          ? find_provider(names, provider_named(written->content->text, names))
          : nullptr;
  return traits != nullptr && traits->has(ability::runs_agent_loops);
}

void read_compute(file_scope& file, fields& keys, agent& who) {
  const auto& names = file.load.options.catalogue;
  const auto& compute = keys_of::agent<>["compute"];
  const auto& run_on = keys_of::agent<>["run_on"];
  auto provider =
      read_provider(keys, {compute.aliases(), compute.main_name()}, names);
  if (names_a_loop_provider(keys.peek(run_on), names)) {
    const auto for_tools =
        std::exchange(provider, read_provider(keys, {run_on}, names));
    if (!for_tools.name.empty() && for_tools.name != provider.name)
      file.report.error(
          for_tools.where,
          fmt::format("an agent that runs on {} has its tools there too",
                      provider.name),
          "remove this, or the agent's 'run_on'");
    who.thinks_in_its_sandbox = true;
  }
  const auto* sandbox = keys.take_entry(keys_of::agent<>["sandbox"]);
  if (!provider.name.empty() && provider.name != no_provider) {
    who.compute = settle_placement(file.load, std::move(provider),
                                   sandbox ? sandbox->content.get() : nullptr);
    return;
  }
  who.compute.provider = std::move(provider);
  if (sandbox != nullptr && !sandbox->content->is_empty())
    file.report.error(sandbox->key->where,
                      "an agent's 'sandbox' needs a 'compute' beside it",
                      "the shared sandbox is set at the top level");
}

declared_agent read_agent(file_scope& file, const std::string& id,
                          const node& written, const location& where) {
  fields keys{&written, "an agent", file.report};
  const auto name = keys.text(keys_of::agent<>["name"]).value_or("");
  agent who{.id = id.empty() ? name : id, .name = name.empty() ? id : name};
  if (who.id.empty())
    file.report.error(where, "an agent in a list needs a 'name'");
  read_persona(file, keys, who);
  who.llm = file.default_llm;
  who.llm_where = file.default_llm_where;
  const auto& llm_key = keys_of::agent<>["llm"];
  for (const auto* llm :
       {keys.take(llm_key.aliases()), keys.take(llm_key.main_name())}) {
    if (llm != nullptr) {
      who.llm = read_model(*llm, who.llm, file.report);
      who.llm_where = llm->where;
    }
  }
  who.llm = settle_model(file, who.llm, who.llm_where);
  who.tools = read_tools(file, keys, keys_of::agent<>["tools"]);
  keys_of::agent<>.read(file.source(keys), who);
  read_compute(file, keys, who);
  const auto* tasks = keys.take_entry(keys_of::agent<>["tasks"]);

  if (const auto* kind = keys.take_entry(keys_of::agent<>["agent"]);
      kind != nullptr && !kind->content->is_empty() &&
      lowercase(kind->content->text) != "agent")
    file.report.error(kind->key->where,
                      fmt::format("'agent: {}' is not supported, and cannot be "
                                  "dropped",
                                  excerpt(kind->content->text)),
                      "troupe's agents are chat models");
  if (!who.thinks_in_its_sandbox)
    who.run_on = read_loop_host(file, keys);
  settle_hosted(file, who);
  who.workspace_tools = read_allowed_tools(
      keys, keys_of::agent<>["workspace_tools"], file.load.options.catalogue);
  keys_of::agent<>.skip_unread(keys);
  keys.finish();

  if (!file.agent_index.emplace(who.id, file.agents.size()).second)
    file.report.error(where, fmt::format("two agents are named '{}'", who.id));
  file.agents.push_back(std::make_shared<const agent>(std::move(who)));
  return {file.agents.back(),
          tasks != nullptr && !tasks->content->is_empty() ? tasks : nullptr,
          where};
}

} // namespace

std::vector<declared_agent> read_agents(file_scope& file, const node& written) {
  std::vector<declared_agent> declared;
  declared.reserve(written.entries.size() + written.items.size());
  if (written.is_scalar())
    file.report.error(written.where, "'agents' must be a mapping or a list");
  for (const auto& [id, content] : written.entries)
    declared.push_back(read_agent(file, id->text, *content, id->where));
  for (const auto& item : written.items)
    declared.push_back(read_agent(file, "", *item, item->where));
  return declared;
}

const std::shared_ptr<const agent>& default_agent(file_scope& file) {
  if (!file.assistant) {
    agent who{.id = "assistant",
              .llm =
                  settle_model(file, file.default_llm, file.default_llm_where),
              .llm_where = file.default_llm_where,
              .remembers = false,
              .run_on = file.loops_run_on};
    settle_hosted(file, who);
    file.assistant = std::make_shared<const agent>(std::move(who));
  }
  return file.assistant;
}

} // namespace troupe::core::config
