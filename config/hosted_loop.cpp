// Reads a `run_on` that names the loop service, which moves the agents' loops
// and not their tools.

#include <fmt/format.h>

#include "config/loading.hpp"
#include "messages/text/text.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core::config {
namespace {

/// Whether the agent's model is only the default. The loop service replaces a
/// default that it cannot run, but refuses a model that the user chose.
bool is_only_a_default(const agent& who, const load_options& options) {
  const auto& usual = options.fallback;
  return !options.model && !options.whole_model &&
         who.llm.name == usual.llm.name &&
         who.llm_where.file == usual.llm_where.file;
}

bool names_the_loop_service(const node::entry* written,
                            const catalogue& names) {
  return written != nullptr && provider_named(written->content->text, names) ==
                                   names.loop_service.name;
}

/// Lists all that can host an agent's loop, as in "a, b and c".
std::string list_loop_hosts(const catalogue& names) {
  std::string listed;
  for (const auto& traits : names.providers)
    if (traits.has(ability::runs_agent_loops) && !traits.stands_for_others)
      listed.append(listed.empty() ? "" : ", ").append(traits.name);
  return fmt::format("{} and {}", listed, names.loop_service.name);
}

} // namespace

run_on_keys read_run_on(fields& top, const catalogue& names) {
  const auto& run_on = keys_of::top<>["run_on"];
  const auto& tools_run_on = keys_of::top<>["tools_run_on"];
  run_on_keys found;
  if (names_the_loop_service(top.peek(run_on), names))
    found.loops = read_provider(top, {run_on}, names);
  found.is_for_tools_alone =
      !found.loops.name.empty() || top.peek(tools_run_on) != nullptr;
  found.tools = read_provider(
      top, {tools_run_on, run_on, keys_of::top<>["compute"]}, names);
  return found;
}

void run_on_keys::replace_by(std::string name, const catalogue& names) {
  if (name == names.loop_service.name) {
    loops = {std::move(name)};
    if (!is_for_tools_alone)
      tools = {};
    return;
  }
  if (tools.name.empty())
    loops = {};
  tools = {std::move(name)};
}

placement_request placement_without_sandbox(loading& load, reference loops,
                                            const node* sandbox) {
  const auto& usual = load.options.fallback.run_on;
  placement_request settled{.provider = {.where = loops.where},
                            .is_left_to_service = true};
  // Other defaults are dropped, but a safeguard stays, to be refused.
  for (const auto& row : keys_of::sandbox<>.rows)
    if (const auto written = usual.written.find(row.key.name);
        written != usual.written.end() && row.stored.is_safeguard &&
        row.stored.is_set(row.key, usual.settings))
      settled.written.insert(*written);
  if (!load.options.collect.empty())
    settled.written["collect"] = {};
  settled.settings.mode = usual.settings.mode;
  read_sandbox(sandbox, settled, load.options.catalogue, load.report);
  return settled;
}

reference read_loop_host(file_scope& file, fields& keys) {
  const auto& names = file.load.options.catalogue;
  const auto& run_on = keys_of::agent<>["run_on"];
  const auto* written = keys.peek(run_on);
  if (names_the_loop_service(written, names))
    return read_provider(keys, {run_on}, names);
  keys.refuse(
      run_on,
      written == nullptr
          ? ""
          : fmt::format(
                "only {} can host an agent's loop; "
                "'compute' gives an agent's tools a sandbox of their own",
                list_loop_hosts(names)));
  return file.loops_run_on;
}

void settle_hosted(const file_scope& file, agent& who) {
  if (who.run_on.name.empty())
    return;
  who.has_service_tools = !file.hosted_tools_use_sandbox &&
                          who.compute.provider.name.empty() &&
                          who.choice != tool_choice::none;
  const auto& service = file.load.options.catalogue.loop_service;
  const auto* its_own = vendor_of(service.name + "/");
  if (who.llm.name.starts_with(service.model_family))
    who.llm.name = fmt::format("{}/{}", service.name, who.llm.name);
  else if (vendor_of(who.llm.name) != its_own &&
           is_only_a_default(who, file.load.options))
    who.llm = {.name = its_own->default_model};
}

} // namespace troupe::core::config
