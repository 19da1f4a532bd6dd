// Reads a step: finds its kind, and reads the leaf steps and the common keys.

#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/host_references.hpp"
#include "flows/judges.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

constexpr std::size_t most_steps = 2'000'000;

// These keys select a step's kind.
constexpr const key& loop_key = keys_of::step<>["loop"];
constexpr const key& repeat_key = keys_of::step<>["repeat"];
constexpr const key& parallel_key = keys_of::step<>["parallel"];
constexpr const key& route_key = keys_of::step<>["route"];
constexpr const key& if_key = keys_of::step<>["if"];
constexpr const key& approve_key = keys_of::step<>["approve"];
constexpr const key& include_key = keys_of::leaf<>["include"];
constexpr const key& run_key = keys_of::leaf<>["run"];
constexpr const key& tool_key = keys_of::leaf<>["tool"];
constexpr const key& agent_key = keys_of::leaf<>["agent"];
constexpr const key& action_key = keys_of::leaf<>["action"];

/// Reads the `env` of a `run` step. A key of the host must not reach a command
/// by a slip, so `${NAME}` is refused.
void read_command_variables(file_scope& file, fields& keys, steps::run& into) {
  const auto* found = keys.peek(keys_of::run<>["env"]);
  text_pairs written;
  read_value(file.source(keys), keys_of::run<>["env"], written);
  for (const auto& [name, text] : written) {
    if (!is_variable_name(name))
      file.report.error(
          found->content->where,
          fmt::format("'{}' cannot name a variable", excerpt(name)));
    else if (text.find("${") != std::string::npos)
      file.report.error(
          found->content->where,
          fmt::format("a step's 'env' does not expand ${{...}}, which {} holds",
                      name),
          "read a variable of the host under 'sandbox.env', or one of the "
          "sandbox in the command itself");
    into.env.emplace_back(name, file.parse(text));
  }
}

step read_run(file_scope& file, fields& keys) {
  if (const auto* function = keys.take_attached<native>(run_key))
    return {.kind = steps::function{*function}};
  const auto& where = keys.peek(run_key)->content->where;
  const auto command = keys.text(run_key);
  if (command && trim(*command).empty())
    file.report.error(where, "'run' needs a command");
  step made{.kind = steps::run{
                shell_template{file.parse(command.value_or(""))},
                file.parse(keys.text(keys_of::run<>["stdin"]).value_or(""))}};
  auto& run = std::get<steps::run>(made.kind);
  read_value(file.source(keys), keys_of::run<>["cwd"], run.cwd);
  read_command_variables(file, keys, run);
  run.secrets = read_secrets(keys, keys_of::run<>["secrets"]);
  keys_of::run<>.read(file.source(keys), made);
  return made;
}

step read_tool_use(file_scope& file, fields& keys) {
  const auto& where = keys.peek(tool_key)->content->where;
  const std::string name{trim(keys.text(tool_key).value_or(""))};
  const auto known = tools_called(name, file.load.options.catalogue);
  const auto* written = keys.take(keys_of::call<>["args"]);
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
  step made{.kind = std::move(used), .label = std::move(label)};
  keys_of::call<>.read(file.source(keys), made);
  return made;
}

void read_guardrail(file_scope& file, fields& keys, step& into) {
  text_template rules;
  for (const auto* rule : keys.list(keys_of::attempts<>["guardrail"])) {
    const auto text = trim(rule->text);
    // One word names a Python function; a rule is a sentence.
    if (std::all_of(text.begin(), text.end(), [](unsigned char next) {
          return std::isalnum(next) != 0 || next == '_' || next == '.';
        })) {
      file.report.unsupported(rule->where,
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

void read_attempts(file_scope& file, fields& keys, step& into) {
  read_guardrail(file, keys, into);
  if (auto handler = read_handler(file, keys, keys_of::attempts<>["on_error"]))
    into.policy.on_error = std::move(handler);
  keys_of::attempts<>.read(file.source(keys), into);
}

/// Reads the keys that every kind of step takes, unless its body took them.
void read_common(file_scope& file, fields& keys, step& into) {
  read_attempts(file, keys, into);
  into.policy.only_if =
      read_condition(file, keys, keys_of::common<>["condition"]);
  into.policy.finally = read_handler(file, keys, keys_of::common<>["finally"]);
  keys_of::common<>.read(file.source(keys), into);
  keys_of::common<>.skip_unread(keys);
  keys.refuse(keys_of::fan_out<>["workspace"],
              "only a 'parallel' or a 'loop' step can have private workspaces");
}

void read_depends_on(file_scope& file, fields& keys, bool is_branch,
                     step& into) {
  const auto* found = keys.peek(keys_of::common<>["depends_on"]);
  if (is_branch) {
    for (const auto* name : keys.list(keys_of::common<>["depends_on"]))
      into.depends_on.push_back({std::string{trim(name->text)}, name->where});
    return;
  }
  keys.accept(keys_of::common<>["depends_on"]);
  if (found != nullptr && !found->content->is_empty())
    file.report.warn(found->key->where,
                     "'depends_on' is ignored outside a 'parallel', since "
                     "these steps run in written order",
                     "'context' shows a step the outputs of earlier ones");
}

/// Reports a step's unsupported keys, and returns true if there were any.
bool drop_unsupported(file_scope& file, fields& keys) {
  bool dropped = keys_of::step<>.skip_unread(keys);
  const auto drop_if = [&](const key& wanted, node::shape is,
                           const char* what) {
    if (const auto* found = keys.peek(wanted);
        found && found->content->is == is) {
      keys.accept(wanted);
      if (!found->content->is_empty()) {
        file.report.unsupported(found->key->where, what);
        dropped = true;
      }
    }
  };
  drop_if(agent_key, node::shape::mapping, "an 'agent' that is a mapping");
  drop_if(if_key, node::shape::scalar, "an 'if' that is text");
  return dropped;
}

/// Returns the key that selects the step's kind, or null if there is none.
/// Reports the keys that cannot stand beside it.
const key* find_kind(file_scope& file, fields& keys) {
  const key* chosen = nullptr;
  const auto consider = [&](const key& next, bool is_a_body) {
    const auto* found = keys.peek(next.main_name());
    if (found == nullptr)
      return;
    const bool takes_a_body = chosen == &loop_key || chosen == &repeat_key;
    if (chosen == nullptr) {
      chosen = &next;
    } else if (!(takes_a_body && is_a_body) && chosen != &agent_key) {
      file.report.error(
          found->key->where,
          fmt::format("'{}' cannot stand beside '{}'", next.name, chosen->name),
          chosen == &loop_key && &next == &parallel_key
              ? "'parallel: true' goes inside 'loop'"
              : "make them two steps, or nest one in the other");
      keys.accept(next.main_name());
    }
  };
  for (const auto* next : {&loop_key, &repeat_key, &parallel_key, &route_key,
                           &if_key, &approve_key})
    consider(*next, false);
  for (const auto* next :
       {&include_key, &run_key, &tool_key, &agent_key, &action_key})
    consider(*next, true);
  return chosen;
}

} // namespace

std::optional<step> read_leaf(file_scope& file, fields& keys,
                              const task_defaults& task) {
  std::optional<step> made;
  const node::entry* first = keys.peek({include_key, run_key, tool_key});
  if (const auto* target = keys.take(include_key))
    made = read_include(file, *target);
  else if (keys.peek(run_key))
    made = read_run(file, keys);
  else if (keys.peek(tool_key))
    made = read_tool_use(file, keys);
  else if (task.agent || keys.peek({agent_key, action_key}))
    made = read_ask(file, keys, task);
  if (const auto* second =
          keys.peek({run_key, tool_key, agent_key, action_key.main_name()});
      second && first)
    file.report.error(second->key->where,
                      fmt::format("'{}' cannot stand beside '{}'",
                                  second->key->text, first->key->text));
  keys.accept({run_key, tool_key, agent_key, action_key.main_name()});
  if (made) {
    read_attempts(file, keys, *made);
    if (made->label.empty())
      made->label = kind_of(*made);
  }
  return made;
}

std::optional<step> read_step(file_scope& file, const node& written,
                              const task_defaults& task) {
  if (++file.load.steps_read > most_steps) {
    if (file.load.steps_read == most_steps + 1)
      file.report.error(written.where,
                        fmt::format("the flow has over {} steps", most_steps),
                        "a 'loop' repeats one step over many items");
    return std::nullopt;
  }
  step made;
  if (written.is_scalar()) {
    made = task.agent ? ask_step(file, task.agent, file.parse(written.text))
                      : ask_step(file, find_agent(file, written), std::nullopt);
    if (!task.name.empty())
      made.name = made.label = task.name;
    return made;
  }

  const auto problems_before = file.report.problems.size();
  fields keys{&written, "a step", file.report};
  const bool dropped = drop_unsupported(file, keys);
  const auto name = keys.text(keys_of::step<>["name"]).value_or(task.name);
  const auto* kind = find_kind(file, keys);
  bool usable = true;
  if (keys.take_attached<in_sequence>(keys_of::attached<>["sequence"]) !=
      nullptr)
    read_sequence(file, keys, made);
  else if (kind == &loop_key)
    read_loop(file, written, keys, task, made);
  else if (kind == &repeat_key)
    read_repeat(file, keys, task, made);
  else if (kind == &parallel_key)
    read_parallel(file, keys, made);
  else if (kind == &route_key)
    read_route(file, keys, made);
  else if (kind == &if_key)
    read_when(file, keys, made);
  else if (kind == &approve_key)
    read_approve(file, keys, made);
  else if (auto leaf = read_leaf(file, keys, task))
    made = std::move(*leaf);
  else
    usable = false;
  if (!usable && !dropped && kind == nullptr &&
      file.report.problems.size() == problems_before)
    file.report.error(written.where, "this step does not say what to do",
                      "give it an agent, action, run, tool, parallel, loop, "
                      "route, repeat, if, include or approve");
  read_common(file, keys, made);
  read_depends_on(file, keys, task.is_branch, made);
  keys.accept(
      {loop_key, repeat_key, parallel_key, route_key, if_key, approve_key});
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

step_ptr read_handler(file_scope& file, fields& keys, const key& wanted) {
  const auto* written = keys.take(wanted);
  if (written == nullptr || written->is_empty())
    return nullptr;
  // Files for other frameworks have words here, such as `on_error: stop`.
  if (written->is_scalar() && !file.agent_index.contains(trim(written->text))) {
    file.report.warn(written->where,
                     fmt::format("'{}' takes steps, so '{}' is ignored",
                                 wanted.name, excerpt(written->text)),
                     "see also 'skip_on_failure' and 'max_retries'");
    return nullptr;
  }
  return sequence_of(read_steps(file, written));
}

step_ptr sequence_of(std::vector<step_ptr> all) {
  return share(step{.kind = steps::sequence{std::move(all)}});
}

} // namespace troupe::core::config
