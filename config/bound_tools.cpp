// Reads the top-level `tools` and `mcp` of a workflow or of config.yaml, and
// resolves the names of tools.

#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/host_references.hpp"
#include "flows/lookup.hpp"
#include "flows/suggest.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

const std::vector<std::string> type_names{"string",  "integer", "number",
                                          "boolean", "array",   "object"};

bool is_a_type(const std::string& word) {
  return std::count(type_names.begin(), type_names.end(), word) > 0;
}

/// Adds a parameter, which is written as a type, a description, or a schema
/// that may say `required: false`.
void add_parameter(const node& name, const node& written, value& schema,
                   reporter& report) {
  value own = written.is_mapping()      ? to_value(written, numbers::always)
              : is_a_type(written.text) ? value{{"type", written.text}}
              : written.text.empty()    ? value::object()
                                        : value{{"description", written.text}};
  if (written.is_list())
    report.error(written.where,
                 "a parameter is a type, a description or a mapping");
  if (field(own, "type").is_null() && !own.contains("anyOf") &&
      !own.contains("oneOf") && !own.contains("const"))
    own["type"] = "string";
  // A command gets its arguments as text, so `enum: [1, 2]` means those digits.
  if (text_field(own, "type") == "string" && field(own, "enum").is_array())
    for (auto& choice : own["enum"])
      if (choice.is_number() || choice.is_boolean())
        choice = to_text(choice);
  if (const std::string type{text_field(own, "type")};
      !type.empty() && !is_a_type(type))
    report.error(written.where,
                 fmt::format("'{}' is not a type", excerpt(type)),
                 suggest(type, type_names));
  bool is_required = field(own, "default").is_null();
  if (const auto& said = field(own, "required"); said.is_boolean()) {
    is_required = said.get<bool>();
    own.erase("required");
  }
  schema["properties"][name.text] = std::move(own);
  if (is_required)
    schema["required"].push_back(name.text);
}

value read_parameters(const node* written, reporter& report) {
  value schema{{"type", "object"},
               {"properties", value::object()},
               {"required", value::array()}};
  if (written == nullptr)
    return schema;
  if (const auto whole = to_value(*written, numbers::always);
      text_field(whole, "type") == "object" &&
      (field(whole, "properties").is_object() || whole.size() == 1)) {
    schema.update(whole);
    return schema;
  }
  if (written->is_scalar())
    report.error(written->where, "'parameters' must be a mapping or a list");
  for (const auto& [name, content] : written->entries)
    add_parameter(*name, *content, schema, report);
  for (const auto& name : written->items) {
    if (!name->is_scalar())
      report.error(name->where, "a list of parameters holds only their names",
                   "to say more of each, make 'parameters' a mapping");
    add_parameter(*name, {}, schema, report);
  }
  return schema;
}

bound_tool begin_binding(const node& name, reporter& report) {
  bound_tool bound{std::string{trim(name.text)}, name.where};
  if (bound.name.empty() || fit_tool_name(bound.name) != bound.name)
    report.error(name.where,
                 fmt::format("'{}' cannot name a tool", excerpt(name.text)),
                 "a name has up to 64 letters, digits, '_' and '-'");
  return bound;
}

bound_tool read_command(const node& name, const node& written,
                        reporter& report) {
  auto bound = begin_binding(name, report);
  fields keys{written.is_scalar() ? nullptr : &written, "a tool", report};
  const auto* own = attachment<own_tool>(keys.peek(keys_of::tool<>["run"]));
  const text_template command{
      keys.text(keys_of::tool<>["run"]).value_or(written.text)};
  const text_template input{keys.text(keys_of::tool<>["stdin"]).value_or("")};
  tool_spec spec{
      bound.name,
      keys.text(keys_of::tool<>["description"]).value_or(bound.name),
      read_parameters(keys.take(keys_of::tool<>["parameters"]), report)};
  if (const auto schema = json_schema::compile(spec.parameters); !schema)
    spec.schema_problem = schema.error().message;
  const auto timeout = keys.seconds(keys_of::tool<>["timeout"]);
  bound.touches_host =
      keys.flag(keys_of::tool<>["touches_host"]).value_or(false);
  bound.secrets = read_secrets(keys, keys_of::tool<>["secrets"]);
  keys.finish(severity::error);
  if (own != nullptr) {
    if (!bound.secrets.written.empty())
      report.error(name.where, "only a command takes 'secrets'");
    bound.served_as = bound.name;
    bound.own = [make = *own, spec](std::shared_ptr<executor> executor) {
      return make(spec, std::move(executor));
    };
    return bound;
  }
  if (trim(command.written()).empty())
    report.error(name.where,
                 fmt::format("the tool '{}' needs a command", bound.name),
                 "give it one under 'run'");
  for (const auto* text : {&command, &input})
    for (const auto& piece : text->pieces())
      if (!piece.name.empty() &&
          field(field(spec.parameters, "properties"), root_of(piece.name))
              .is_null())
        report.error(name.where,
                     fmt::format("{} is not a parameter of '{}'", piece.text,
                                 bound.name),
                     "add it under 'parameters'");
  bound.command =
      bound_command(std::move(spec),
                    {shell_template{command}, input, timeout, bound.secrets});
  return bound;
}

void read_command_line(fields& keys, mcp_settings& server, reporter& report) {
  const auto* command = keys.take(keys_of::mcp<>["command"]);
  const auto* more = keys.take(keys_of::mcp<>["args"]);
  // A command is often written as one line. The line is split at spaces, and no
  // shell reads it.
  if (command != nullptr && command->is_scalar() && more == nullptr) {
    if (command->text.find_first_of("'\"\\|;&<>") != std::string::npos)
      report.error(command->where, "no shell reads an MCP server's 'command'",
                   "write it as a list of words");
    auto words = command->text;
    std::replace(words.begin(), words.end(), ' ', '\n');
    for (const auto word : nonblank_lines(words))
      server.command.emplace_back(word);
    return;
  }
  for (const auto* written : {command, more}) {
    if (written == nullptr)
      continue;
    if (!written->is_list())
      server.command.push_back(written->text);
    for (const auto& word : written->items)
      server.command.push_back(word->text);
    if (written->is_mapping() ||
        std::any_of(written->items.begin(), written->items.end(),
                    [](const auto& word) { return !word->is_scalar(); }))
      report.error(written->where, "a command is a list of words");
  }
}

mcp_settings read_server(const bound_tool& whole, fields& keys,
                         reporter& report) {
  mcp_settings server{.name = whole.name};
  read_command_line(keys, server, report);
  keys_of::mcp<>.read({keys}, server);
  keys.choice(keys_of::mcp<>["type"]);
  const auto complain = [&](std::string_view what) {
    report.error(whole.where,
                 fmt::format("the MCP server '{}' {}", whole.name, what));
  };
  if (server.command.empty() == server.url.empty())
    complain("needs either a 'command' or a 'url'");
  else if (server.url.empty() && !server.headers.empty())
    complain("has 'headers', which are for a 'url'");
  else if (!server.url.empty() &&
           !(server.env.empty() && server.directory.empty()))
    complain("has 'env' or 'cwd', which are for a 'command'");
  else if (!server.url.empty() && !server.url.starts_with("http://") &&
           !server.url.starts_with("https://") && !server.url.starts_with("${"))
    complain("needs a 'url' that begins with http:// or https://");
  for (const auto& variable : server.env)
    if (!is_variable_name(variable.first))
      complain(fmt::format("cannot have a variable named '{}'",
                           excerpt(variable.first)));
  return server;
}

/// Binds an MCP server. The server's name stands for all of its tools, and each
/// name under `tools` stands for one tool.
void read_mcp_server(const node& name, const node& written, bound_tools& into,
                     reporter& report) {
  auto whole = begin_binding(name, report);
  fields keys{&written, "an MCP server", report};
  whole.touches_host =
      keys.flag(keys_of::mcp<>["touches_host"]).value_or(false);
  whole.server =
      std::make_shared<const mcp_settings>(read_server(whole, keys, report));
  into.push_back(std::make_shared<const bound_tool>(whole));
  const auto add = [&](const node& ours, const node& theirs) {
    auto one = begin_binding(ours, report);
    one.touches_host = whole.touches_host;
    one.server = whole.server;
    one.served_as = trim(theirs.text).empty() ? one.name : trim(theirs.text);
    into.push_back(std::make_shared<const bound_tool>(std::move(one)));
  };
  if (const auto* listed = keys.take(keys_of::mcp<>["tools"])) {
    if (listed->is_scalar())
      add(*listed, *listed);
    for (const auto& item : listed->items)
      add(*item, *item);
    for (const auto& [ours, theirs] : listed->entries)
      add(*ours, *theirs);
  }
  keys_of::mcp<>.skip_unread(keys);
  keys.finish(severity::error);
}

} // namespace

bound_tools read_bound_tools(fields& top, reporter& report) {
  bound_tools all;
  const auto entries_of = [&](const key& wanted) {
    const auto* found = top.take_entry(wanted);
    if (found != nullptr && !found->content->is_mapping() &&
        !found->content->is_empty())
      report.unsupported(
          found->key->where, fmt::format("'{}' as a list", wanted.name),
          "write a mapping, which binds each name to what it runs.");
    return found ? found->content->entries : std::vector<node::entry>{};
  };
  for (const auto& [name, written] : entries_of(keys_of::top<>["tools"]))
    all.push_back(std::make_shared<const bound_tool>(
        read_command(*name, *written, report)));
  for (const auto& [name, written] : entries_of(keys_of::top<>["mcp"]))
    read_mcp_server(*name, *written, all, report);
  for (const auto& each : all)
    if (const auto* last = find_binding(all, each->name);
        last != each.get() && (!last->server || last->server != each->server))
      report.error(last->where, fmt::format("'{}' is bound twice", last->name));
  return all;
}

std::vector<std::string> tools_called(const std::string& name,
                                      const catalogue& names) {
  if (find_tool(names, name) != nullptr)
    return {name};
  if (name == "execute" || name == "run_command" || name == "shell_tool")
    return {"execute_command"};
  if (name == "file_read_tool")
    return {"read_file"};
  if (name == "list_dir")
    return {"list_files"};
  if (name == "file_tool")
    return {"read_file", "write_file", "str_replace", "list_files"};
  return {};
}

std::vector<reference> read_tools(file_scope& file, fields& owner,
                                  const key& wanted) {
  const auto& names = file.load.options.catalogue;
  std::vector<reference> tools;
  for (const auto* listed : owner.list(wanted)) {
    const std::string name{trim(listed->text)};
    const auto found = find_binding(file.tools, name) != nullptr
                           ? std::vector{name}
                           : tools_called(name, names);
    for (const auto& each : found)
      tools.push_back({each, listed->where});
    if (!found.empty())
      continue;
    auto known = tool_names(names);
    for (const auto& bound : file.tools)
      known.push_back(bound->name);
    const auto near = closest(name, known);
    file.report.unsupported(
        listed->where,
        fmt::format("the tool '{}'", excerpt(to_text(to_value(*listed)))),
        near ? fmt::format("did you mean '{}'?", *near)
             : "bind it under the top-level 'tools' or 'mcp', here or in "
               "config.yaml.");
  }
  return tools;
}

} // namespace troupe::core::config
