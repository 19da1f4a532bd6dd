// Reads `loop` and `repeat`, whose keys may stand inside them or beside them.

#include <algorithm>

#include <fmt/format.h>

#include "config/loading.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

/// Reads a body that is listed under `steps` or `step`. Returns null if there
/// is no such body.
step_ptr read_listed_body(file_scope& file, fields& keys) {
  const auto* listed =
      keys.take_entry({keys_of::rounds<>["steps"], keys_of::rounds<>["step"]});
  if (listed == nullptr)
    return nullptr;
  if (const auto* second = keys.take_entry(
          {keys_of::leaf<>["agent"], keys_of::leaf<>["action"].main_name(),
           keys_of::leaf<>["run"], keys_of::leaf<>["tool"],
           keys_of::leaf<>["include"]}))
    file.report.error(second->key->where,
                      fmt::format("'{}' cannot stand beside '{}'",
                                  second->key->text, listed->key->text),
                      "move it into a step of the body");
  if (listed->content->is_empty())
    file.report.error(listed->key->where, "the body has no steps");
  return sequence_of(read_steps(file, listed->content.get()));
}

/// Reads a body that is written as plain keys, such as `agent` or `run`. The
/// enclosing step, `whole`, takes the body's name.
step read_plain_body(file_scope& file, fields& keys, task_defaults task,
                     const location& where, step& whole) {
  const bool named_a_file = keys.peek(keys_of::leaf<>["include"]) != nullptr;
  auto body = read_leaf(file, keys, task);
  if (!body && !named_a_file)
    file.report.error(where, "this has nothing to repeat",
                      "give it 'steps', or an agent, action, run or tool");
  if (!body)
    return {};
  whole.name = body->name;
  // The key is not taken, because it also applies to the enclosing step, which
  // can fail in ways of its own.
  if (const auto* tolerant = keys.peek(keys_of::common<>["skip_on_failure"]))
    body->policy.skip_on_failure = tolerant->content->boolean().value_or(false);
  return std::move(*body);
}

/// `step: ID` is another spelling of `agent: ID`, and takes an `action` too.
task_defaults with_agent_from_step_key(file_scope& file, fields& keys,
                                       task_defaults task) {
  if (const auto* bare = keys.peek(keys_of::rounds<>["step"]);
      bare && bare->content->is_scalar())
    if (const auto made =
            read_step(file, *keys.take(keys_of::rounds<>["step"])))
      task.agent = std::get<steps::ask>(made->kind).agent;
  return task;
}

template <class Kind>
void read_until(file_scope& file, fields& keys, Kind& into) {
  const auto* function =
      attachment<native>(keys.peek(keys_of::rounds<>["until"]));
  const auto word = keys.text(keys_of::rounds<>["until"]);
  if (function != nullptr)
    into.until_test.emplace(*function);
  else if (word && !trim(*word).empty())
    into.until = file.parse(*word);
}

/// Whether any template inside a node reads one of these variables.
bool reads_any(const node& written,
               std::initializer_list<std::string_view> names) {
  const text_template text{written.text};
  return std::ranges::any_of(
             names, [&](std::string_view name) { return text.reads(name); }) ||
         std::ranges::any_of(
             written.items,
             [&](const node_ptr& item) { return reads_any(*item, names); }) ||
         std::ranges::any_of(written.entries, [&](const node::entry& entry) {
           return reads_any(*entry.content, names);
         });
}

/// Gives `condition`, `output_file` and `finally` to the body if they read the
/// item. Otherwise they stay with the loop, or each item would overwrite the
/// same file.
void move_item_keys_to_body(file_scope& file, fields& keys,
                            const std::string& item, step& body) {
  const auto reads_item = [&](const key& wanted) {
    const auto* found = keys.peek(wanted);
    return found != nullptr &&
           reads_any(*found->content, {item, "loop_index", "uuid"});
  };
  if (reads_item(keys_of::common<>["condition"]))
    body.policy.only_if =
        read_condition(file, keys, keys_of::common<>["condition"]);
  if (reads_item(keys_of::common<>["finally"]))
    body.policy.finally =
        read_handler(file, keys, keys_of::common<>["finally"]);
  if (reads_item(keys_of::common<>["output_file"]))
    body.policy.output_file =
        file.parse(keys.text(keys_of::common<>["output_file"]).value_or(""));
}

} // namespace

void read_loop(file_scope& file, const node& whole, fields& keys,
               const task_defaults& task, step& into) {
  const auto* written = keys.take_entry(keys_of::step<>["loop"]);
  const auto& where = written->key->where;
  keys.absorb(written->content.get(), "'loop'");
  steps::loop loop;
  read_item_source(file, whole, keys, where, into, loop);
  loop.is_parallel = keys.flag(keys_of::loop<>["parallel"]).value_or(false);
  loop.batch = keys.count(keys_of::items<>["batch"]);
  keys_of::loop<>.read(file.source(keys), into);
  loop.together = read_fan_out(file, keys, into);
  if (const auto* early = keys.peek(
          {keys_of::rounds<>["until"], keys_of::rounds<>["max_iterations"]});
      early && loop.is_parallel)
    file.report.error(
        early->key->where,
        fmt::format("'{}' needs a sequential loop", early->key->text),
        "remove it, or 'parallel: true'");
  read_until(file, keys, loop);
  loop.max_iterations = keys.count(keys_of::rounds<>["max_iterations"]);
  keys_of::rounds<>.read(file.source(keys), into);
  const auto body_task = with_agent_from_step_key(file, keys, task);
  loop.body = read_listed_body(file, keys);
  if (!loop.body) {
    auto body = read_plain_body(file, keys, body_task, where, into);
    body.name.clear(); // An item's variables end with the item.
    move_item_keys_to_body(file, keys, loop.var_name, body);
    loop.body = share(std::move(body));
  }
  refuse_shared_results(file, *loop.body);
  into.kind = std::move(loop);
}

void read_repeat(file_scope& file, fields& keys, const task_defaults& task,
                 step& into) {
  const auto* written = keys.take_entry(keys_of::step<>["repeat"]);
  keys.absorb(written->content.get(), "'repeat'");
  steps::repeat repeat;
  read_until(file, keys, repeat);
  repeat.max_iterations = keys.count(keys_of::rounds<>["max_iterations"],
                                     keys_of::repeat<>["times"])
                              .value_or(repeat.max_iterations);
  if (const auto command = keys.text(keys_of::repeat<>["until_run"]))
    repeat.until_run = share(
        step{.kind = steps::run{.command = shell_template{file.parse(*command)},
                                .probes = true},
             .label = "until_run"});
  keys_of::rounds<>.read(file.source(keys), into);
  keys_of::repeat<>.read(file.source(keys), into);
  const auto body_task = with_agent_from_step_key(file, keys, task);
  repeat.body = read_listed_body(file, keys);
  if (!repeat.body) {
    auto body =
        read_plain_body(file, keys, body_task, written->key->where, into);
    // The body sets the variable too, so each round can read the last round's
    // output.
    if (const auto* variable = keys.peek(keys_of::common<>["output_variable"]))
      body.output_variable = trim(variable->content->text);
    repeat.body = share(std::move(body));
  }
  into.kind = std::move(repeat);
}

} // namespace troupe::core::config
