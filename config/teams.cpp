// Turns a team's tasks into steps, so that one engine runs teams and flows.

#include "config/loading.hpp"

namespace troupe::core::config {
namespace {

void read_tasks(file_scope& file, const node& written,
                const std::shared_ptr<const agent>& who,
                std::vector<step_ptr>& all) {
  const auto add = [&](const node& task, const std::string& name) {
    if (auto made = read_step(file, task, {name, who}))
      all.push_back(share(std::move(*made)));
  };
  if (written.is_scalar())
    file.report.error(written.where, "'tasks' must be a mapping or a list");
  for (const auto& [name, task] : written.entries)
    add(*task, name->text);
  for (const auto& task : written.items)
    add(*task, "");
}

} // namespace

std::vector<step_ptr> read_team(file_scope& file, fields& top,
                                const std::vector<declared_agent>& declared) {
  std::vector<step_ptr> all;
  const auto shared_task = top.text(keys_of::top<>["task"]).value_or("");
  if (const auto* listed = top.take(keys_of::top<>["tasks"]);
      listed && !listed->is_empty()) {
    read_tasks(file, *listed, nullptr, all);
    for (const auto& member : declared)
      if (member.tasks != nullptr)
        file.report.warn(member.tasks->key->where,
                         "these tasks are not run, since the file has its own");
    return all;
  }
  for (const auto& [who, tasks, where] : declared) {
    if (tasks != nullptr) {
      read_tasks(file, *tasks->content, who, all);
      continue;
    }
    auto action = !shared_task.empty()        ? file.parse(shared_task)
                  : who->instructions.empty() ? who->goal
                                              : who->instructions;
    if (action.empty())
      file.report.error(
          where, "this agent has nothing to do",
          "give it 'tasks' or 'instructions', or give the file 'steps'");
    all.push_back(share(ask_step(file, who, std::move(action))));
  }
  return all;
}

} // namespace troupe::core::config
