#include "runtime/api/lowering.hpp"

#include "messages/text/text.hpp"
#include "providers/builtin.hpp"
#include "runtime/api/extensions.hpp"
#include "runtime/api/owned_sandbox.hpp"

namespace troupe {
namespace {

using core::private_access;
using core::config::node;

constexpr const char* own_provider_name = "custom";

/// `words` are a file's, in the order of the enumerators.
template <class Enum>
void set_word(value& into, const char* key, std::optional<Enum> given,
              const std::vector<const char*>& words) {
  if (given)
    into[key] = words.at(static_cast<std::size_t>(*given));
}

value settings_of(const provider& given) {
  auto keys = value::object();
  const auto set = [&](const char* key, const auto& setting) {
    set_if_given(keys, key, setting);
  };
  set("image", given.image);
  set("cpu", given.cpu);
  set("memory_mb", given.memory_mb);
  set("pull", given.pull);
  set("network", given.network);
  set("env", given.env);
  set("seed_from", given.seed_from);
  set("files", given.files);
  value packages;
  set_if_given(packages, "apt", given.packages.apt);
  set_if_given(packages, "pip", given.packages.pip);
  set_if_given(packages, "npm", given.packages.npm);
  set("packages", packages);
  set("setup", given.setup);
  set("collect", given.collect);
  set("project", given.project);
  set("tools", given.tools);
  set("timeout", given.timeout);
  set("ttl", given.ttl);
  set("concurrency", given.concurrency);
  set_word(keys, "command_policy", given.command_policy, {"open", "workdir"});
  set_word(keys, "approval", given.approval, {"auto", "prompt"});
  set_word(keys, "mode", given.mode, {"sandbox", "local_dev", "off"});
  set("host", given.host);
  set("ssh_config", given.ssh_config);
  set("workdir", given.workdir);
  set("context", given.context);
  set("namespace", given.pod_namespace);
  set("runtime_class", given.runtime_class);
  set("node_selector", given.node_selector);
  set("resources", given.resources);
  set("deadline", given.deadline);
  set("schedule_timeout", given.schedule_timeout);
  set("address", given.address);
  set("certificates", given.certificates);
  return keys;
}

value settings_of(const mcp_server& given) {
  auto keys = value::object();
  set_if_given(keys, "command", given.command);
  set_if_given(keys, "env", given.env);
  set_if_given(keys, "cwd", given.cwd);
  set_if_given(keys, "url", given.url);
  set_if_given(keys, "headers", given.headers);
  set_if_given(keys, "tools", given.tools);
  set_if_given(keys, "timeout", given.timeout);
  set_if_given(keys, "touches_host", given.touches_host);
  return keys;
}

} // namespace

lowering::lowering() {
  std::error_code ignored;
  loading.catalogue = core::builtin_catalogue();
  loading.launch_directory = std::filesystem::current_path(ignored);
  loading.files = std::make_shared<core::config::frozen_files>();
}

/// No JSON text can spell a binary value, so none of the user's is taken for
/// this. Its subtype is the attachment's index.
value lowering::attach(std::string text, std::any held, const void* identity) {
  if (const auto known = attached_once_.find(identity);
      known != attached_once_.end())
    return known->second;
  auto marker = value::binary({}, attachments_.size());
  attachments_.emplace_back(std::move(text), std::move(held));
  if (identity != nullptr)
    attached_once_.emplace(identity, marker);
  return marker;
}

core::config::node_ptr lowering::as_tree(const value& written) const {
  node made{.is = written.is_null()     ? node::shape::null
                  : written.is_array()  ? node::shape::list
                  : written.is_object() ? node::shape::mapping
                                        : node::shape::scalar,
            .quoted = written.is_string()};
  if (written.is_binary() && written.get_binary().empty() &&
      written.get_binary().subtype() < attachments_.size())
    std::tie(made.text, made.attached) =
        attachments_[written.get_binary().subtype()];
  else if (made.is_scalar())
    made.text = core::to_text(written);
  if (written.is_array())
    for (const auto& item : written)
      made.items.push_back(as_tree(item));
  if (written.is_object())
    for (const auto& [key, content] : written.get_ref<const value::object_t&>())
      made.entries.push_back({as_tree(key), as_tree(content)});
  return std::make_shared<const node>(std::move(made));
}

void lowering::write(const place& where, const char* key, value& into) {
  const auto& owned = private_access::owned(where);
  const auto& given = owned ? private_access::parts(*owned)->settings
                            : private_access::settings(where);
  auto keys = settings_of(given);
  set_if_given(into, key, given.own ? own_provider_name : given.name);
  if (given.own && !given.name.empty())
    problems.push_back(
        {.what = "a provider has a 'name' or is your 'own', not both"});
  if (given.own &&
      core::find_provider(loading.catalogue, own_provider_name) == nullptr)
    loading.catalogue.providers.push_back(
        {.name = own_provider_name,
         .place = "what your own provider makes",
         .protection = "What it isolates is up to that provider.",
         .runs_images = true,
         .cuts_network = true});
  core::own_placement own{.make = given.own ? plain_sandboxes_of(given.own)
                                            : nullptr};
  if (owned)
    own.lent = private_access::parts(*owned);
  if (own.make || own.lent)
    keys["own"] =
        attach("", own,
               own.lent ? own.lent.get() : static_cast<void*>(given.own.get()));
  if (!keys.empty() && into.contains("sandbox"))
    problems.push_back(
        {.what = fmt::format(
             "'run_on' and '{}' both have settings, and there is one sandbox",
             into.contains("compute") ? "compute" : key)});
  if (!keys.empty())
    into["sandbox"] = std::move(keys);
}

void lowering::write_loop_host(const place& where, value& into) {
  const auto& given = private_access::settings(where);
  const auto* traits = core::find_provider(
      loading.catalogue, core::lowercase(core::trim(given.name)));
  if (private_access::owned(where) || given.own)
    problems.push_back(
        {.what = "an agent's loop cannot run on your own sandbox or provider",
         .hint = "'compute' puts its tools there"});
  else if ((traits == nullptr || !traits->runs_loops) &&
           !settings_of(given).empty())
    problems.push_back(
        {.what = "an agent's 'run_on' has settings only on docker or podman",
         .hint = "'compute' gives its tools a sandbox of their own"});
  else
    write(where, "run_on", into);
}

value lowering::write(const troupe::llm& written) {
  const auto& chosen = private_access::chosen(written);
  if (const auto* name = std::get_if<std::string>(&chosen))
    return name->empty() ? value{} : value(*name);
  if (const auto* own = std::get_if<std::shared_ptr<model>>(&chosen))
    return *own ? attach((*own)->name(), as_core_model(*own), own->get())
                : value{};
  const auto& given = std::get<llm_settings>(chosen);
  auto keys = value::object();
  set_if_given(keys, "model", given.model);
  set_if_given(keys, "temperature", given.temperature);
  set_if_given(keys, "max_tokens", given.max_tokens);
  set_if_given(keys, "base_url", given.base_url);
  set_if_given(keys, "api_key", given.api_key);
  set_if_given(keys, "api", given.api);
  set_if_given(keys, "idle_timeout", given.idle_timeout);
  set_if_given(keys, "extra_body", given.extra_body);
  return keys;
}

value lowering::write(const expression& written) {
  if (!private_access::function(written))
    return private_access::text(written).empty()
               ? value{}
               : value(private_access::text(written));
  const auto call =
      [function = private_access::function(written)](
          const core::step_context& seen,
          std::stop_token stop) -> core::result<core::shared_value> {
    auto given =
        function(private_access::make<context>(&seen, std::move(stop)));
    if (!given)
      return core::fail(std::move(given.error().message),
                        core::fault::transient);
    return core::share(std::move(*given));
  };
  return attach(
      "a function",
      core::native{std::make_shared<core::native::element_type>(call)});
}

value lowering::write(const std::vector<step>& steps) {
  auto listed = value::array();
  for (const auto& each : steps)
    listed.push_back(private_access::parts(each)->write(*this));
  return listed;
}

value lowering::write(const body& steps) {
  return write(private_access::steps(steps));
}

value lowering::mark_of_a_sequence() {
  return attach("in order", core::config::in_sequence{});
}

value lowering::write(const tool& own) {
  const auto& made = *private_access::parts(own);
  if (!made.problem.empty())
    problems.push_back({.what = made.problem});
  auto keys = value::object();
  keys["run"] =
      made.call || made.start
          ? attach("a function", servers_of(private_access::parts(own)))
          : value(made.script);
  set_if_given(keys, "stdin", made.input);
  set_if_given(keys, "description", made.spec.description);
  set_if_given(keys, "parameters", made.spec.parameters);
  set_if_given(keys, "timeout", made.spec.timeout);
  set_if_given(keys, "touches_host", made.spec.touches_host);
  return keys;
}

void lowering::enlist(const tool& own) {
  const auto& name = own.spec().name;
  const void* identity = private_access::parts(own).get();
  const auto [known, is_new] = scope_.tool_identities.emplace(name, identity);
  if (is_new)
    scope_.tools[name] = write(own);
  else if (known->second != identity)
    problems.push_back(
        {.what = fmt::format("two different tools are named '{}'", name)});
}

value lowering::enlist(const std::vector<tool_ref>& listed) {
  auto names = value::array();
  for (const auto& each : listed) {
    if (const auto& own = private_access::own(each))
      enlist(*own);
    names.push_back(private_access::name(each));
  }
  return names;
}

std::string lowering::enlist(const agent& who) {
  auto keys = value::object();
  set_if_given(keys, "role", who.role);
  set_if_given(keys, "goal", who.goal);
  set_if_given(keys, "instructions", who.instructions);
  set_if_given(keys, "llm", write(who.llm));
  keys["tools"] = enlist(who.tools);
  set_if_given(keys, "workspace_tools", who.workspace_tools);
  if (who.tool_choice != tool_choice::automatic)
    keys["tool_choice"] =
        who.tool_choice == tool_choice::none ? "none" : "required";
  set_if_given(keys, "max_iter", who.max_iter);
  set_if_given(keys, "max_rpm", who.max_rpm);
  set_if_given(keys, "max_execution_time", who.max_execution_time);
  write(who.compute, "compute", keys);
  write_loop_host(who.run_on, keys);
  auto name = who.name.empty() ? who.role : who.name;
  name = name.empty() ? "agent" : name;
  const auto [known, is_new] = scope_.agents.emplace(name, keys);
  if (is_new)
    scope_.agents_in_order.push_back(name);
  else if (known->second != keys)
    problems.push_back(
        {.what = fmt::format("two different agents are named '{}'", name),
         .hint = "give each a 'name' of its own"});
  return name;
}

template <class Described, class WriteBody>
std::string lowering::add_file(const Described& described,
                               WriteBody write_body) {
  auto outer = std::exchange(scope_, {});
  auto top = value::object();
  // A mapping copies its members whenever it grows.
  top.get_ref<value::object_t&>().reserve(16);
  set_if_given(top, "input", described.input);
  set_if_given(top, "variables", described.variables);
  set_if_given(top, "llm", write(described.llm));
  write(described.run_on, "run_on", top);
  write(described.tools_run_on, "tools_run_on", top);
  for (const auto& own : described.tools) {
    enlist(own);
    scope_.bound_names.push_back(own.spec().name);
  }
  for (const auto& server : described.mcp) {
    if (!core::field(top["mcp"], server.name).is_null())
      problems.push_back(
          {.what = fmt::format("two MCP servers are named '{}'", server.name)});
    top["mcp"][server.name] = settings_of(server);
    scope_.bound_names.push_back(server.name);
    for (const auto& one : server.tools)
      scope_.bound_names.push_back(one.first);
  }
  write_body(top);
  value::object_t::Container& agents =
      (top["agents"] = value::object()).template get_ref<value::object_t&>();
  agents.reserve(scope_.agents.size());
  for (const auto& name : scope_.agents_in_order)
    agents.emplace_back(name, std::move(scope_.agents.at(name)));
  top["tools"] = std::move(scope_.tools);
  scope_ = std::move(outer);
  auto name = fmt::format("<flow {}>", ++files_);
  loading.files->add(name, as_tree(top));
  return name;
}

std::string lowering::add(const flow& described) {
  return add_file(described, [&](value& top) {
    if (described.hierarchical)
      top["process"] = "hierarchical";
    set_if_given(top, "manager_llm", write(described.manager_llm));
    top["workflow"] = {{"planning", described.planning},
                       {"planning_llm", write(described.planning_llm)},
                       {"reasoning", described.reasoning}};
    top["steps"] = write(described.steps);
  });
}

std::string lowering::add(const team& described) {
  return add_file(described, [&](value& top) {
    for (const auto& member : described.agents)
      enlist(member);
    top["tasks"] = write(described.tasks);
  });
}

} // namespace troupe
