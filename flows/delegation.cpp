#include "flows/delegation.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "flows/suggest.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {

agent_list delegates_of(const steps::ask& caller, diagnostics& problems) {
  const auto& team = *caller.team;
  agent_list chosen;
  if (caller.agent->delegates_to_all)
    std::ranges::remove_copy(team, std::back_inserter(chosen), caller.agent);
  for (const auto& named : caller.agent->delegates) {
    const auto found = std::ranges::find(team, named.name, &agent::id);
    if (found == team.end()) {
      std::vector<std::string> ids;
      ids.reserve(team.size());
      for (const auto& known : team)
        ids.push_back(known->id);
      problems.push_back(
          {named.where,
           fmt::format("no agent is named '{}'", excerpt(named.name)),
           suggest(named.name, ids)});
    } else if (std::ranges::count(chosen, *found) == 0) {
      chosen.push_back(*found);
    }
  }
  return chosen;
}

tool_spec delegate_tool(const agent_list& delegates) {
  std::string description =
      "Hand a task to another agent, and get its answer. It sees only the "
      "task, so say all that it needs. Several calls in one reply run at "
      "once. The agents:";
  auto ids = value::array();
  for (const auto& who : delegates) {
    ids.push_back(who->id);
    const auto purpose =
        (who->goal.empty() ? who->instructions : who->goal).written();
    description += fmt::format(
        "\n- {}: {}{}{}", who->id, excerpt(trim(who->role.written()), 80),
        purpose.empty() ? "" : ". ", excerpt(trim(purpose), 160));
  }
  return {.name = "delegate",
          .description = std::move(description),
          .parameters = {
              {"type", "object"},
              {"properties",
               {{"agent", {{"type", "string"}, {"enum", std::move(ids)}}},
                {"task", {{"type", "string"}}}}},
              {"required", value::array({"agent", "task"})}}};
}

step_ptr delegate_step(const std::shared_ptr<const agent>& who,
                       const steps::ask& caller) {
  steps::ask asked{.agent = who, .history = false};
  if (who->delegates_to_all || !who->delegates.empty())
    asked.team = caller.team;
  return share(step{.kind = std::move(asked),
                    .label = who->name,
                    .policy = {.time_limit = who->max_execution_time}});
}

} // namespace troupe::core
