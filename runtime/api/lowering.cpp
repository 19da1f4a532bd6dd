#include "runtime/api/lowering.hpp"

#include "messages/text/text.hpp"
#include "providers/builtin.hpp"
#include "runtime/api/extensions.hpp"
#include "runtime/api/owned_sandbox.hpp"
#include "runtime/api/public_fields.hpp"

namespace troupe {
namespace {

using core::private_access;
using core::config::node;

constexpr const char* own_provider_name = "custom";

value settings_of(lowering& low, const provider& given) {
  static constexpr auto fields = public_fields<provider>(
      "image cpu memory_mb pull network env seed_from files packages setup "
      "collect project tools timeout ttl concurrency command_policy approval "
      "mode host ssh_config workdir context namespace runtime_class "
      "node_selector resources deadline schedule_timeout address certificates",
      keys_of::sandbox<provider>);
  auto keys = value::object();
  fields.write(low, given, keys);
  for (const auto& [key, hosts] :
       {std::pair{keys_of::sandbox<>["network"].name, &given.allowed_hosts},
        {keys_of::sandbox<>["setup_network"].name, &given.setup_hosts}}) {
    if (!hosts->empty() && core::field(keys, key) == true)
      low.problems.push_back(
          {.what = fmt::format("'{}' is true or has a list of hosts, not both",
                               key)});
    set_if_given(keys, key, *hosts);
  }
  if (given.keys.is_object())
    keys.update(given.keys);
  else if (!given.keys.is_null())
    low.problems.push_back({.what = "a provider's 'keys' must be a mapping"});
  return keys;
}

value settings_of(lowering& low, const mcp_server& given) {
  static constexpr auto fields = public_fields<mcp_server>(
      "command env cwd url headers tools timeout touches_host",
      keys_of::mcp<mcp_server>);
  auto keys = value::object();
  fields.write(low, given, keys);
  return keys;
}

} // namespace

lowering::lowering() {
  std::error_code ignored;
  loading.catalogue = core::builtin_catalogue();
  loading.launch_directory = std::filesystem::current_path(ignored);
  loading.files = std::make_shared<core::config::frozen_files>();
}

/// Returns a marker for an attachment. The marker is a binary value, which no
/// JSON text can spell, so no value of the user's is mistaken for a marker. Its
/// subtype is the attachment's index.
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
  auto keys = settings_of(*this, given);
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
         .keys = core::image_keys_and({"network"})});
  core::own_placement own{.make = given.own ? plain_sandboxes_of(given.own)
                                            : nullptr};
  if (owned)
    own.lent = private_access::parts(*owned);
  if (own.make || own.lent)
    keys[keys_of::attached<>["own"].name] =
        attach("", own,
               own.lent ? own.lent.get() : static_cast<void*>(given.own.get()));
  const auto* sandbox_key = keys_of::top<>["sandbox"].name;
  if (!keys.empty() && into.contains(sandbox_key))
    problems.push_back(
        {.what = fmt::format(
             "'run_on' and '{}' both have settings, and there is one sandbox",
             into.contains("compute") ? "compute" : key)});
  if (!keys.empty())
    into[sandbox_key] = std::move(keys);
}

value lowering::write(const provider& of_items) {
  if (!of_items.name.empty() || of_items.own)
    problems.push_back({.what = "a step's 'sandbox' cannot name a provider",
                        .hint = "its branches run on the flow's 'run_on'"});
  return settings_of(*this, of_items);
}

void lowering::write_loop_host(const place& where, value& into) {
  const auto& given = private_access::settings(where);
  const auto* traits = core::find_provider(
      loading.catalogue, core::lowercase(core::trim(given.name)));
  if (private_access::owned(where) || given.own)
    problems.push_back(
        {.what = "an agent's loop cannot run on your own sandbox or provider",
         .hint = "'compute' puts its tools there"});
  else if ((traits == nullptr ||
            !traits->has(core::ability::runs_agent_loops)) &&
           !settings_of(*this, given).empty())
    problems.push_back(
        {.what = "an agent's 'run_on' has settings only on docker or podman",
         .hint = "'compute' gives its tools a sandbox of their own"});
  else
    write(where, keys_of::agent<>["run_on"].name, into);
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
  write_fields(*this, keys_of::llm<llm_settings>, given, keys);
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

value lowering::sequence_marker() {
  return attach("in order", core::config::in_sequence{});
}

value lowering::write(const tool& own) {
  const auto& made = *private_access::parts(own);
  if (!made.problem.empty())
    problems.push_back({.what = made.problem});
  auto keys = value::object();
  keys[keys_of::tool<>["run"].name] =
      made.call || made.start
          ? attach("a function", servers_of(private_access::parts(own)))
          : value(made.script);
  set_if_given(keys, keys_of::tool<>["stdin"].name, made.input);
  write_fields(*this, keys_of::tool<tool_spec>, made.spec, keys);
  return keys;
}

void lowering::define(const tool& own) {
  const auto& name = own.spec().name;
  const void* identity = private_access::parts(own).get();
  const auto [known, is_new] = scope_.tool_identities.emplace(name, identity);
  if (is_new)
    scope_.tools[name] = write(own);
  else if (known->second != identity)
    problems.push_back(
        {.what = fmt::format("two different tools are named '{}'", name)});
}

value lowering::define(const std::vector<tool_ref>& listed) {
  auto names = value::array();
  for (const auto& each : listed) {
    if (const auto& own = private_access::own(each))
      define(*own);
    names.push_back(private_access::name(each));
  }
  return names;
}

std::string lowering::define(const agent& who) {
  auto keys = value::object();
  write_fields(*this, keys_of::agent<agent>, who, keys);
  write(who.compute, keys_of::agent<>["compute"].name, keys);
  write_loop_host(who.run_on, keys);
  for (const auto& delegate : who.delegates)
    keys[keys_of::agent<>["delegates"].name].push_back(define(delegate));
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
  write_fields(*this, keys_of::top<Described>, described, top);
  write(described.run_on, keys_of::top<>["run_on"].name, top);
  write(described.tools_run_on, keys_of::top<>["tools_run_on"].name, top);
  for (const auto& own : described.tools) {
    define(own);
    scope_.bound_names.push_back(own.spec().name);
  }
  for (const auto& server : described.mcp) {
    if (!core::field(top[keys_of::top<>["mcp"].name], server.name).is_null())
      problems.push_back(
          {.what = fmt::format("two MCP servers are named '{}'", server.name)});
    top[keys_of::top<>["mcp"].name][server.name] = settings_of(*this, server);
    scope_.bound_names.push_back(server.name);
    for (const auto& one : server.tools)
      scope_.bound_names.push_back(one.first);
  }
  write_body(top);
  value::object_t::Container& agents =
      (top[keys_of::top<>["agents"].name] = value::object())
          .template get_ref<value::object_t&>();
  agents.reserve(scope_.agents.size());
  for (const auto& name : scope_.agents_in_order)
    agents.emplace_back(name, std::move(scope_.agents.at(name)));
  top[keys_of::top<>["tools"].name] = std::move(scope_.tools);
  scope_ = std::move(outer);
  auto name = fmt::format("<flow {}>", ++files_);
  loading.files->add(name, as_tree(top));
  return name;
}

std::string lowering::add(const flow& described) {
  return add_file(described, [&](value& top) {
    if (described.hierarchical)
      top[keys_of::top<>["process"].name] = "hierarchical";
    set_if_given(top, keys_of::top<>["manager_llm"].name,
                 write(described.manager_llm));
    top[keys_of::top<>["workflow"].name] = {
        {keys_of::workflow<>["planning"].name, described.planning},
        {keys_of::workflow<>["planning_llm"].name,
         write(described.planning_llm)},
        {keys_of::workflow<>["reasoning"].name, described.reasoning}};
    top[keys_of::top<>["steps"].name] = write(described.steps);
  });
}

std::string lowering::add(const team& described) {
  return add_file(described, [&](value& top) {
    for (const auto& member : described.agents)
      define(member);
    top[keys_of::top<>["tasks"].name] = write(described.tasks);
  });
}

} // namespace troupe
