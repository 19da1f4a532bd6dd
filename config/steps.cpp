#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/judges.hpp"
#include "flows/suggest.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

constexpr std::size_t most_steps = 2'000'000;

std::shared_ptr<const agent> find_agent(file_scope& file, const node& id) {
  if (const auto found = file.agent_index.find(trim(id.text));
      found != file.agent_index.end())
    return file.agents[found->second];
  std::vector<std::string> ids;
  for (const auto& known : file.agents) {
    if (file.report.overwhelmed())
      break;
    ids.push_back(known->id);
  }
  file.report.error(
      id.where, fmt::format("no agent is named '{}'", excerpt(id.text)),
      file.agents.empty()
          ? "define it under 'agents', or write 'action:' before a prompt"
          : suggest(id.text, ids));
  // A stand-in, so that the rest of the step is still checked.
  return std::make_shared<const agent>(agent{.id = id.text, .name = id.text});
}

shared_value read_schema(file_scope& file, fields& keys) {
  const auto* written = keys.take({"output_json"});
  if (written == nullptr || written->is_empty())
    return nullptr;
  auto schema = written->is_scalar()
                    ? parse_json(written->text).value_or(value{})
                    : to_value(*written, numbers::always);
  if (schema.is_object())
    return share(std::move(schema));
  if (written->boolean())
    return share({{"type", "object"}});
  file.report.foreign(written->where,
                      "an 'output_json' that is not a JSON Schema");
  return nullptr;
}

step read_ask(file_scope& file, fields& keys, const task_of& task) {
  const auto* id = keys.take({"agent"});
  const auto who = id != nullptr && !id->is_empty() ? find_agent(file, *id)
                   : task.agent                     ? task.agent
                                                    : default_agent(file);
  const auto action = keys.text({"action", "description", "task"});
  auto made =
      asking(file, who,
             action && !action->empty() ? std::optional{file.parse(*action)}
                                        : std::nullopt);
  auto& asked = std::get<steps::ask>(made.kind);
  asked.expected_output =
      file.parse(keys.text({"expected_output"}).value_or(""));
  asked.output_schema = read_schema(file, keys);
  // With no agent to list them, it gets those that its file binds.
  if (who == file.assistant && keys.peek({"tools"}) == nullptr)
    for (auto at = file.tools_inherited; at < file.tools.size(); ++at)
      asked.extra_tools.push_back(
          {file.tools[at]->name, file.tools[at]->where});
  for (auto& listed : read_tools(file, keys))
    asked.extra_tools.push_back(std::move(listed));
  const bool chosen = keys.peek({"context"}) != nullptr;
  const auto shown = keys.list({"context", "dependencies"});
  // An empty `dependencies` is what generators write for "the default".
  if (chosen || !shown.empty())
    asked.context.emplace();
  for (const auto* name : shown)
    asked.context->push_back({std::string{trim(name->text)}, name->where});
  return made;
}

step read_run(file_scope& file, fields& keys) {
  if (const auto* function = attachment<native>(keys.peek({"run"}))) {
    keys.take({"run"});
    return {.kind = steps::function{*function}};
  }
  const auto& where = keys.peek({"run"})->content->where;
  const auto command = keys.text({"run"});
  if (command && trim(*command).empty())
    file.report.error(where, "'run' needs a command");
  return {.kind = steps::run{shell_template{file.parse(command.value_or(""))},
                             file.parse(keys.text({"stdin"}).value_or(""))}};
}

step read_tool_use(file_scope& file, fields& keys) {
  const auto& where = keys.peek({"tool"})->content->where;
  const std::string name{trim(keys.text({"tool"}).value_or(""))};
  const auto known = tools_called(name, file.load.options.catalogue);
  const auto* written = keys.take({"args"});
  if (written != nullptr && !written->is_mapping())
    file.report.error(written->where, "'args' must map names to values");
  steps::use_tool used{
      .tool = {known.size() == 1 && find_binding(file.tools, name) == nullptr
                   ? known.front()
                   : name,
               where},
      .arguments =
          share(written != nullptr && written->is_mapping() ? to_value(*written)
                                                            : value::object())};
  if (const auto command = text_field(*used.arguments, "command");
      !command.empty())
    used.command.emplace(text_template{command});
  auto label = used.tool.name;
  return {.kind = std::move(used), .label = std::move(label)};
}

void read_guardrail(file_scope& file, fields& keys, step& into) {
  text_template rules;
  for (const auto* rule : keys.list({"guardrail", "guardrails"})) {
    const auto text = trim(rule->text);
    // One word names a Python function; a rule is a sentence.
    if (std::all_of(text.begin(), text.end(), [](unsigned char next) {
          return std::isalnum(next) != 0 || next == '_' || next == '.';
        })) {
      file.report.foreign(rule->where,
                          fmt::format("the guardrail function '{}'", text),
                          "write the rule as a sentence.");
      continue;
    }
    rules += text_template::literal(rules.empty() ? "" : "\n");
    rules += file.parse(text);
  }
  if (!rules.empty())
    into.policy.guardrail = guardrail_judge(rules, *default_agent(file));
}

void read_retries(file_scope& file, fields& keys, step& into) {
  read_guardrail(file, keys, into);
  if (const auto retries = keys.count({"max_retries"}, 0))
    into.policy.max_retries = retries;
  if (const auto delay = keys.seconds({"retry_delay"}, 0))
    into.policy.retry_delay = delay;
}

/// What every kind of step takes, unless its body has taken it.
void read_common(file_scope& file, fields& keys, step& into) {
  read_retries(file, keys, into);
  into.policy.only_if = read_condition(file, keys, {"condition", "when"});
  into.policy.skip_on_failure = keys.flag({"skip_on_failure"}).value_or(false);
  into.output_variable = trim(keys.text({"output_variable"}).value_or(""));
  if (const auto name = keys.text({"output_file"});
      name && !trim(*name).empty())
    into.policy.output_file = file.parse(trim(*name));
  keys.accept({"description", "create_directory", "async_execution"});
  keys.refuse({"workspace"},
              "only a 'parallel' or a 'loop' step can have private workspaces");
}

/// True if it dropped anything.
bool drop_foreign(file_scope& file, fields& keys) {
  bool dropped = keys.foreign(
      {"output_pydantic", "callback", "python", "script", "judge", "workflow"});
  const auto drop_if = [&](std::string_view key, node::shape is,
                           const char* what) {
    if (const auto* found = keys.peek({key});
        found && found->content->is == is) {
      keys.take({key});
      if (!found->content->is_empty()) {
        file.report.foreign(found->key->where, what);
        dropped = true;
      }
    }
  };
  drop_if("agent", node::shape::mapping, "an 'agent' that is a mapping");
  drop_if("if", node::shape::scalar, "an 'if' that is text");
  return dropped;
}

/// The key that selects the kind. Reports keys that cannot stand together.
std::string_view kind_key(file_scope& file, fields& keys) {
  std::string_view chosen;
  const node::entry* first = nullptr;
  for (const auto* key :
       {"loop", "repeat", "parallel", "route", "if", "approve", "include",
        "run", "tool", "agent", "action"}) {
    const auto* found = keys.peek({key});
    if (found == nullptr)
      continue;
    const std::string_view name = key;
    const bool is_body = name == "include" || name == "run" || name == "tool" ||
                         name == "agent" || name == "action";
    const bool takes_body = chosen == "loop" || chosen == "repeat";
    if (first == nullptr) {
      first = found;
      chosen = name;
    } else if (!(takes_body && is_body) && chosen != "agent") {
      file.report.error(
          found->key->where,
          fmt::format("'{}' cannot stand beside '{}'", name, chosen),
          chosen == "loop" && name == "parallel"
              ? "'parallel: true' goes inside 'loop'"
              : "make them two steps, or nest one in the other");
      keys.take({name});
    }
  }
  return chosen;
}

} // namespace

step asking(file_scope& file, const std::shared_ptr<const agent>& who,
            std::optional<text_template> action) {
  return {.kind = steps::ask{.agent = who,
                             .action = std::move(action),
                             .stepwise = file.stepwise},
          .name = who->name,
          .label = who->name.empty() ? "action" : who->name,
          .policy = {.time_limit = who->max_execution_time}};
}

std::optional<step> read_leaf(file_scope& file, fields& keys,
                              const task_of& task) {
  std::optional<step> made;
  const node::entry* first = keys.peek({"include", "run", "tool"});
  if (const auto* target = keys.take({"include"}))
    made = read_include(file, *target);
  else if (keys.peek({"run"}))
    made = read_run(file, keys);
  else if (keys.peek({"tool"}))
    made = read_tool_use(file, keys);
  else if (task.agent || keys.peek({"agent", "action", "description", "task"}))
    made = read_ask(file, keys, task);
  if (const auto* second = keys.peek({"run", "tool", "agent", "action"});
      second && first)
    file.report.error(second->key->where,
                      fmt::format("'{}' cannot stand beside '{}'",
                                  second->key->text, first->key->text));
  keys.accept({"run", "tool", "agent", "action"});
  if (made) {
    read_retries(file, keys, *made);
    if (made->label.empty())
      made->label = kind_of(*made);
  }
  return made;
}

std::optional<step> read_step(file_scope& file, const node& written,
                              const task_of& task) {
  if (++file.load.steps_read > most_steps) {
    if (file.load.steps_read == most_steps + 1)
      file.report.error(written.where,
                        fmt::format("the flow has over {} steps", most_steps),
                        "a 'loop' repeats one step over many items");
    return std::nullopt;
  }
  step made;
  if (written.is_scalar()) {
    made = task.agent ? asking(file, task.agent, file.parse(written.text))
                      : asking(file, find_agent(file, written), std::nullopt);
    if (!task.name.empty())
      made.name = made.label = task.name;
    return made;
  }

  const auto problems_before = file.report.problems.size();
  fields keys{&written, "a step", file.report};
  const bool dropped = drop_foreign(file, keys);
  const auto name = keys.text({"name"}).value_or(task.name);
  const auto key = kind_key(file, keys);
  bool usable = true;
  if (attachment<in_sequence>(keys.peek({"sequence"})) != nullptr)
    read_sequence(file, keys, made);
  else if (key == "loop")
    read_loop(file, written, keys, task, made);
  else if (key == "repeat")
    read_repeat(file, keys, task, made);
  else if (key == "parallel")
    read_parallel(file, keys, made);
  else if (key == "route")
    read_route(file, keys, made);
  else if (key == "if")
    read_when(file, keys, made);
  else if (key == "approve")
    read_approve(file, keys, made);
  else if (auto leaf = read_leaf(file, keys, task))
    made = std::move(*leaf);
  else
    usable = false;
  if (!usable && !dropped && key.empty() &&
      file.report.problems.size() == problems_before)
    file.report.error(written.where, "this step does not say what to do",
                      "give it an agent, action, run, tool, parallel, loop, "
                      "route, repeat, if, include or approve");
  read_common(file, keys, made);
  keys.accept({"loop", "repeat", "parallel", "route", "if", "approve"});
  keys.finish(dropped && !usable ? std::nullopt
                                 : std::optional{severity::warning});
  if (!usable)
    return std::nullopt;

  if (!name.empty())
    made.name = made.label = name;
  if (made.name.empty())
    made.name = "step";
  if (made.label.empty())
    made.label = kind_of(made);
  made.where = written.where;
  return made;
}

std::vector<step_ptr> read_steps(file_scope& file, const node* written) {
  std::vector<step_ptr> all;
  const auto add = [&](const node& next) {
    if (auto made = read_step(file, next))
      all.push_back(share(std::move(*made)));
  };
  if (written != nullptr && !written->is_list() && !written->is_empty())
    add(*written);
  if (written != nullptr)
    for (const auto& item : written->items)
      add(*item);
  return all;
}

step_ptr in_order(std::vector<step_ptr> all) {
  return share(step{.kind = steps::sequence{std::move(all)}});
}

} // namespace troupe::core::config
