// Reads a step that asks an agent.

#include <algorithm>

#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/suggest.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

shared_value read_schema(file_scope& file, fields& keys) {
  const auto* written = keys.take(keys_of::ask<>["output_json"]);
  if (written == nullptr || written->is_empty())
    return nullptr;
  auto schema = written->is_scalar()
                    ? parse_json(written->text).value_or(value{})
                    : to_value(*written, numbers::always);
  if (schema.is_object())
    return share(std::move(schema));
  if (written->boolean())
    return share({{"type", "object"}});
  file.report.unsupported(written->where,
                          "an 'output_json' that is not a JSON Schema");
  return nullptr;
}

/// The standard takes an unknown keyword for a label, so a slip of the pen lets
/// every reply through.
void warn_of_idle_keywords(file_scope& file, const location& where,
                           const value& schema, const std::string& path) {
  // clang-format off
  static const std::vector<std::string> checked{
      "type", "enum", "const", "properties", "required", "additionalProperties",
      "patternProperties", "propertyNames", "minProperties", "maxProperties",
      "dependencies", "dependentRequired", "dependentSchemas", "items",
      "prefixItems", "additionalItems", "minItems", "maxItems", "uniqueItems",
      "contains", "minContains", "maxContains", "minimum", "maximum",
      "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength",
      "maxLength", "pattern", "format", "allOf", "anyOf", "oneOf", "not", "if",
      "then", "else", "$ref", "nullable"};
  // clang-format on
  if (!schema.is_object())
    return;
  bool checks_something = false;
  std::string unknown;
  for (const auto& member : schema.get_ref<const value::object_t&>()) {
    const std::string& name = member.first;
    if (std::ranges::find(checked, name) != checked.end()) {
      checks_something = true;
    } else if (!name.starts_with('$') && name != "id" && name != "title" &&
               name != "description" && !file.report.has_too_many()) {
      unknown = name;
      if (const auto meant = closest(name, checked))
        file.report.warn(where,
                         fmt::format("'output_json' has the unknown keyword "
                                     "{}/{}, which checks nothing",
                                     path, excerpt(name)),
                         fmt::format("did you mean '{}'?", *meant));
    }
  }
  if (path == "#" && !checks_something && !unknown.empty())
    file.report.warn(where,
                     fmt::format("'output_json' accepts any JSON, because '{}' "
                                 "is no keyword of JSON Schema",
                                 excerpt(unknown)),
                     "list the fields under 'properties' and 'required'");
  warn_of_idle_keywords(file, where, field(schema, "items"), path + "/items");
  for (const auto* group : {"properties", "$defs", "definitions"})
    if (const auto& parts = field(schema, group); parts.is_object())
      for (const auto& part : parts.get_ref<const value::object_t&>())
        warn_of_idle_keywords(file, where, part.second,
                              fmt::format("{}/{}/{}", path, group, part.first));
}

void read_output_rules(file_scope& file, fields& keys, steps::ask& asked) {
  const auto* written = keys.peek(keys_of::ask<>["output_json"]);
  asked.output_schema = read_schema(file, keys);
  asked.is_lenient = keys.choice(keys_of::ask<>["output_check"]) == 1U;
  if (!asked.output_schema)
    return;
  auto compiled = json_schema::compile(*asked.output_schema);
  if (compiled) {
    asked.output_checker = std::move(*compiled);
    warn_of_idle_keywords(file, written->content->where, *asked.output_schema,
                          "#");
    return;
  }
  const auto& where = written->content->where;
  const auto what =
      "'output_json' cannot be checked: " + compiled.error().message;
  // A run that an earlier release began with this schema must still resume.
  if (asked.is_lenient || file.load.files->is_thawed())
    file.report.warn(where, what);
  else
    file.report.error(where, what,
                      "mend the schema, or add 'output_check: warn'");
}

void read_images(file_scope& file, fields& keys, steps::ask& asked) {
  for (const auto* written : keys.list(keys_of::ask<>["images"])) {
    const auto path = trim(written->text);
    if (!written->is_scalar())
      file.report.error(written->where, "an image is the path of a file");
    else if (path.starts_with("http://") || path.starts_with("https://"))
      file.report.unsupported(written->where, "an image that is a URL",
                              "download it in an earlier step.");
    else
      asked.images.push_back(file.parse(path));
  }
}

} // namespace

std::shared_ptr<const agent> find_agent(file_scope& file, const node& id) {
  if (const auto found = file.agent_index.find(trim(id.text));
      found != file.agent_index.end())
    return file.agents[found->second];
  std::vector<std::string> ids;
  for (const auto& known : file.agents) {
    if (file.report.has_too_many())
      break;
    ids.push_back(known->id);
  }
  file.report.error(
      id.where, fmt::format("no agent is named '{}'", excerpt(id.text)),
      file.agents.empty()
          ? "define it under 'agents', or write 'action:' before a prompt"
          : suggest(id.text, ids));
  // A placeholder agent lets the rest of the step be checked.
  return std::make_shared<const agent>(agent{.id = id.text, .name = id.text});
}

step ask_step(file_scope& file, const std::shared_ptr<const agent>& who,
              std::optional<text_template> action) {
  steps::ask asked{
      .agent = who, .action = std::move(action), .stepwise = file.stepwise};
  if (who->delegates_to_all || !who->delegates.empty())
    asked.team = std::make_shared<const decltype(file.agents)>(file.agents);
  return {.kind = std::move(asked),
          .name = who->name,
          .label = who->name.empty() ? "action" : who->name,
          .policy = {.time_limit = who->max_execution_time}};
}

step read_ask(file_scope& file, fields& keys, const task_defaults& task) {
  const auto* id = keys.take(keys_of::leaf<>["agent"]);
  const auto who = id != nullptr && !id->is_empty() ? find_agent(file, *id)
                   : task.agent                     ? task.agent
                                                    : default_agent(file);
  const auto action = keys.text(keys_of::leaf<>["action"]);
  auto made =
      ask_step(file, who,
               action && !action->empty() ? std::optional{file.parse(*action)}
                                          : std::nullopt);
  auto& asked = std::get<steps::ask>(made.kind);
  asked.expected_output =
      file.parse(keys.text(keys_of::ask<>["expected_output"]).value_or(""));
  read_output_rules(file, keys, asked);
  asked.history = keys.flag(keys_of::ask<>["history"]);
  read_images(file, keys, asked);
  // A step with no agent and no `tools` gets the tools that its file binds.
  if (who == file.assistant && keys.peek(keys_of::ask<>["tools"]) == nullptr)
    for (auto at = file.tools_inherited; at < file.tools.size(); ++at)
      asked.extra_tools.push_back(
          {file.tools[at]->name, file.tools[at]->where});
  for (auto& listed : read_tools(file, keys, keys_of::ask<>["tools"]))
    asked.extra_tools.push_back(std::move(listed));
  const bool chosen =
      keys.peek(keys_of::ask<>["context"].main_name()) != nullptr;
  const auto shown = keys.list(keys_of::ask<>["context"]);
  // An empty `dependencies` is what generators write for "the default".
  if (chosen || !shown.empty())
    asked.context.emplace();
  for (const auto* name : shown)
    asked.context->push_back({std::string{trim(name->text)}, name->where});
  keys_of::ask<>.read(file.source(keys), made);
  return made;
}

} // namespace troupe::core::config
