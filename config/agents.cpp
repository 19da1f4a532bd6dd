#include <fmt/format.h>

#include "config/loading.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

void read_persona(file_scope& file, fields& keys, agent& who) {
  const auto role = keys.text({"role"}).value_or("");
  if (!role.empty() || file.is_team)
    who.role = file.parse(role.empty() ? who.id : role);
  who.goal = file.parse(keys.text({"goal"}).value_or(""));
  std::string persona{trim(keys.text({"backstory"}).value_or(""))};
  const auto instructions = keys.text({"instructions"}).value_or("");
  if (!trim(instructions).empty())
    persona.append(persona.empty() ? "" : "\n").append(trim(instructions));
  who.instructions = file.parse(persona);
}

bool names_a_place_for_loops(const node::entry* written,
                             const catalogue& names) {
  const auto* traits =
      written != nullptr
          ? find_provider(names, provider_named(written->content->text))
          : nullptr;
  return traits != nullptr && traits->runs_loops;
}

void read_compute(file_scope& file, fields& keys, agent& who) {
  const auto& names = file.load.options.catalogue;
  auto provider =
      read_provider(keys, {"tools_run_on", "compute"}, names, file.report);
  if (names_a_place_for_loops(keys.peek({"run_on", "backend"}), names)) {
    const auto for_tools =
        std::exchange(provider, read_provider(keys, {"run_on", "backend"},
                                              names, file.report));
    if (!for_tools.name.empty() && for_tools.name != provider.name)
      file.report.error(
          for_tools.where,
          fmt::format("an agent that runs on {} has its tools there too",
                      provider.name),
          "remove this, or the agent's 'run_on'");
    who.thinks_in_its_sandbox = true;
  }
  const auto* sandbox = keys.take_entry({"sandbox"});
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

cast_member read_agent(file_scope& file, const std::string& id,
                       const node& written, const location& where) {
  fields keys{&written, "an agent", file.report};
  const auto name = keys.text({"name"}).value_or("");
  agent who{.id = id.empty() ? name : id, .name = name.empty() ? id : name};
  if (who.id.empty())
    file.report.error(where, "an agent in a list needs a 'name'");
  read_persona(file, keys, who);
  who.llm = file.default_llm;
  who.llm_where = file.default_llm_where;
  for (const auto* llm : {keys.take({"model"}), keys.take({"llm"})}) {
    if (llm != nullptr) {
      who.llm = read_model(*llm, who.llm, file.report);
      who.llm_where = llm->where;
    }
  }
  who.llm = settle_model(file, who.llm, who.llm_where);
  who.tools = read_tools(file, keys);
  if (const auto choice =
          keys.choice({"tool_choice"}, {"auto", "none", "required"}))
    who.choice = choice == "none"       ? tool_choice::none
                 : choice == "required" ? tool_choice::required
                                        : tool_choice::automatic;
  who.max_iter = keys.count({"max_iter"}).value_or(who.max_iter);
  who.max_rpm = keys.count({"max_rpm"});
  who.max_execution_time = keys.seconds({"max_execution_time"}, 0.001);
  read_compute(file, keys, who);
  const auto* tasks = keys.take_entry({"tasks"});

  if (const auto* kind = keys.take_entry({"agent"});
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
      keys, "workspace_tools", file.load.options.catalogue, file.report);
  keys.accept({"verbose", "cache", "stream", "streaming"});
  keys.foreign({"toolsets",
                "handoff",
                "handoffs",
                "allow_delegation",
                "planning",
                "reasoning",
                "reflection",
                "reflect_llm",
                "min_reflect",
                "max_reflect",
                "function_calling_llm",
                "system_template",
                "prompt_template",
                "response_template",
                "guardrails",
                "approval",
                "autonomy",
                "skills",
                "web",
                "web_fetch",
                "memory",
                "knowledge",
                "message_steering",
                "cli_backend",
                "runtime"});
  keys.finish();

  if (!file.agent_index.emplace(who.id, file.agents.size()).second)
    file.report.error(where, fmt::format("two agents are named '{}'", who.id));
  file.agents.push_back(std::make_shared<const agent>(std::move(who)));
  return {file.agents.back(),
          tasks != nullptr && !tasks->content->is_empty() ? tasks : nullptr,
          where};
}

} // namespace

std::vector<cast_member> read_agents(file_scope& file, const node& written) {
  std::vector<cast_member> cast;
  cast.reserve(written.entries.size() + written.items.size());
  if (written.is_scalar())
    file.report.error(written.where, "'agents' must be a mapping or a list");
  for (const auto& [id, content] : written.entries)
    cast.push_back(read_agent(file, id->text, *content, id->where));
  for (const auto& item : written.items)
    cast.push_back(read_agent(file, "", *item, item->where));
  return cast;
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
