// Reads `run_on: anthropic`, which moves loops and not tools.

#include <fmt/format.h>

#include "config/loading.hpp"
#include "messages/text/text.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core::config {
namespace {

/// A default is for the providers that can honour it.
bool is_only_a_default(const agent& who, const load_options& options) {
  const auto& usual = options.fallback;
  return !options.model && !options.whole_model &&
         who.llm.name == usual.llm.name &&
         who.llm_where.file == usual.llm_where.file;
}

} // namespace

run_on_keys read_run_on(fields& top, const catalogue& names, reporter& report) {
  run_on_keys found;
  if (const auto* written = top.peek({"run_on"});
      written != nullptr && provider_named(written->content->text) == loop_host)
    found.loops = read_provider(top, {"run_on"}, names, report);
  found.is_for_tools_alone =
      !found.loops.name.empty() || top.peek({"tools_run_on"}) != nullptr;
  found.tools =
      read_provider(top, {"tools_run_on", "run_on", "compute"}, names, report);
  return found;
}

void run_on_keys::replace_by(std::string name) {
  if (name == loop_host) {
    loops = {std::move(name)};
    if (!is_for_tools_alone)
      tools = {};
    return;
  }
  if (tools.name.empty())
    loops = {};
  tools = {std::move(name)};
}

placement_request no_place_for_tools(loading& load, reference loops,
                                     const node* sandbox) {
  const auto& usual = load.options.fallback.run_on;
  placement_request settled{.provider = {.where = loops.where},
                            .is_left_to_service = true};
  // Other defaults are dropped, but these three are somebody's safeguards.
  for (const auto& [key, restricts] :
       {std::pair{"network", usual.settings.network == false},
        std::pair{"approval", usual.settings.needs_approval == true},
        std::pair{"tools", usual.settings.tools.has_value()}})
    if (restricts && usual.written.contains(key))
      settled.written[key] = usual.written.at(key);
  if (!load.options.collect.empty())
    settled.written["collect"] = {};
  settled.settings.mode = usual.settings.mode;
  read_sandbox(sandbox, settled, load.options.catalogue, load.report);
  return settled;
}

reference read_loop_host(file_scope& file, fields& keys) {
  const auto* written = keys.peek({"run_on", "backend"});
  if (written != nullptr && provider_named(written->content->text) == loop_host)
    return read_provider(keys, {"run_on", "backend"},
                         file.load.options.catalogue, file.report);
  keys.refuse(
      {"run_on", "backend"},
      fmt::format("only docker, podman and {} can host an agent's loop; "
                  "'compute' gives an agent's tools a sandbox of their own",
                  loop_host));
  return file.loops_run_on;
}

void settle_hosted(const file_scope& file, agent& who) {
  if (who.run_on.name.empty())
    return;
  who.has_service_tools = !file.tools_come_back &&
                          who.compute.provider.name.empty() &&
                          who.choice != tool_choice::none;
  const auto* its_own = vendor_of(fmt::format("{}/", loop_host));
  if (who.llm.name.starts_with("claude-"))
    who.llm.name = fmt::format("{}/{}", loop_host, who.llm.name);
  else if (vendor_of(who.llm.name) != its_own &&
           is_only_a_default(who, file.load.options))
    who.llm = {.name = its_own->default_model};
}

} // namespace troupe::core::config
