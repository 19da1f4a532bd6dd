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

/// `backend` is another name for `run_on`, so only one of the two can count.
void warn_of_two_places(file_scope& file, const fields& keys) {
  const auto& run_on = keys_of::agent<>["run_on"];
  const auto* first = keys.peek(run_on.main_name());
  const auto* second = keys.peek(run_on.aliases());
  if (first == nullptr || second == nullptr || first->content->is_empty() ||
      second->content->is_empty())
    return;
  const auto& names = file.load.options.catalogue;
  const auto used = provider_named(first->content->text, names);
  if (const auto other = provider_named(second->content->text, names);
      other != used)
    file.report.warn(second->key->where,
                     fmt::format("this agent is given two places, and runs on "
                                 "{}: 'backend: {}' is ignored",
                                 excerpt(used), excerpt(other)),
                     "keep one of 'run_on' and 'backend'");
}

/// Reads the agent's own `max_tokens`, once its loop has a place.
void read_reply_limit(file_scope& file, fields& keys, agent& who) {
  const auto* written = keys.peek(keys_of::agent<>["max_tokens"]);
  const auto limit = keys.count(keys_of::agent<>["max_tokens"]);
  if (limit && who.run_on.name.empty())
    who.llm.max_tokens = limit;
  else if (limit)
    file.report.warn(written->key->where,
                     fmt::format("'max_tokens' is ignored, since {} makes this "
                                 "agent's requests",
                                 who.run_on.name));
}

void read_delegates(file_scope& file, fields& keys, agent& who) {
  const auto add = [&](const std::vector<const node*>& ids) {
    for (const auto* id : ids)
      who.delegates.push_back({std::string{trim(id->text)}, id->where});
  };
  add(keys.list(keys_of::agent<>["delegates"]));
  if (const auto* handoff = keys.take(keys_of::agent<>["handoff"]);
      handoff != nullptr && !handoff->is_empty()) {
    if (!handoff->is_mapping())
      file.report.unsupported(handoff->where, "this form of 'handoff'",
                              "list the agents under 'delegates'.");
    for (const auto& [name, content] : handoff->entries)
      if (name->text != "to" && !content->is_empty())
        file.report.unsupported(
            name->where,
            fmt::format("the key '{}' of 'handoff'", excerpt(name->text)));
    if (handoff->is_mapping())
      add(fields{handoff, "'handoff'", file.report}.list(
          key{"to", types::texts}));
  }
  const auto& allow = keys_of::agent<>["allow_delegation"];
  if (const auto* written = keys.peek(allow);
      written != nullptr && !written->content->is_empty())
    who.delegates_to_all =
        keys.flag(allow).value_or(false) && who.delegates.empty();
  keys.accept(allow);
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
  if (const auto history = keys.flag(keys_of::agent<>["history"]))
    who.remembers = who.wants_history = *history;
  read_delegates(file, keys, who);
  warn_of_two_places(file, keys);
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
  read_reply_limit(file, keys, who);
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
