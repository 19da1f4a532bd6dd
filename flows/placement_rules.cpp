// Checks that a provider can honour what a `sandbox` mapping asks of it.

#include <fmt/format.h>

#include "flows/host_references.hpp"
#include "flows/placement_map.hpp"
#include "flows/sandbox_template.hpp"
#include "flows/suggest.hpp"
#include "flows/validate.hpp"
#include "messages/values/workspace_prefix.hpp"

namespace troupe::core {
namespace {

bool leaves_the_workspace(const std::string& path) {
  return (path.starts_with('/') &&
          !path.starts_with(std::string{workspace_prefix} + '/')) ||
         ("/" + path + "/").find("/../") != std::string::npos;
}

/// Fills a key's hint in with the first providers that honour the key.
std::string hint_for(const opt_in_key& key, const catalogue& catalogue) {
  auto able = providers_honouring(catalogue, key.path);
  able.resize(2, "another provider");
  return fmt::format(fmt::runtime(key.hint), able[0], able[1]);
}

struct placement_checker {
  const location& location_of(const std::string& key) const {
    const auto written = asked.written.find(key);
    return written == asked.written.end() ? asked.provider.where
                                          : written->second;
  }

  void report(const std::string& key, std::string what,
              std::string hint = {}) const {
    problems.push_back({location_of(key), std::move(what), std::move(hint)});
  }

  void check_against(const provider_traits& traits,
                     const catalogue& catalogue) const {
    const bool is_named = !asked.provider.name.empty();
    const auto refuse = [&](const std::string& path, std::string hint) {
      // A nested key is reported under the name of its mapping.
      const auto key = path.substr(0, path.find('.'));
      report(key,
             fmt::format("{} cannot honour '{}'",
                         is_named ? traits.name : "the launch directory", key),
             std::move(hint));
    };
    for (const auto& key : asked.opt_in_keys)
      if (!traits.honours(key.path))
        refuse(key.path, hint_for(key, catalogue));
    if (traits.objections)
      for (const auto& [key, hint] : traits.objections(settings))
        refuse(key, hint);
    if (is_named && traits.find_missing)
      if (const auto missing = traits.find_missing(settings))
        report(missing->key, missing->what, missing->hint);
    const bool is_online = settings.network.value_or(traits.defaults.network);
    if (!settings.allowed_hosts.empty() && traits.honours("network") &&
        !traits.has(ability::lists_hosts))
      refuse("network", "it cannot hold commands to a list of hosts: write "
                        "true or false, or run on docker or sandlock");
    const auto for_setup = settings.setup_network.value_or(
        network_policy{is_online, settings.allowed_hosts});
    if (is_online && !for_setup.is_open && traits.honours("setup_network"))
      report("setup_network",
             "'setup_network' cannot take away a network that is on",
             "make 'network' false or a list");
    else if (!for_setup.is_open && for_setup.hosts.empty() &&
             !(settings.apt.empty() && settings.pip.empty() &&
               settings.npm.empty()))
      report("packages", "packages cannot be installed with the network off",
             "add 'network: true', or give the setup alone a 'setup_network'");
    if (traits.honours("image") && traits.honours("workdir") &&
        !settings.workdir.empty() && !has_holes(settings.workdir)) {
      if (auto why = objection_to_image_folder(settings.workdir); !why.empty())
        report("workdir", std::move(why));
    } else if (settings.workdir.starts_with('~') &&
               !(settings.workdir + "/").starts_with("~/"))
      report("workdir", "'~' can stand only for your own home folder");
  }

  void check_values(const catalogue& catalogue) const {
    for (const auto& [variable, content] : settings.env)
      if (!is_variable_name(variable) ||
          content.find('\0') != std::string::npos)
        report("env", fmt::format("'{}' cannot be a shell variable", variable),
               "a name has letters, digits and '_', and a value has no NUL");
    for (const auto& [name, content] : settings.secrets)
      if (auto why = objection_to_secret(name, content); !why.empty())
        report("secrets", std::move(why));
    if (asked.own.lent && settings.mode == tool_mode::local_dev)
      report("mode", std::string{no_local_dev_when_lent});
    if (auto why = objection_to_user(settings.user);
        !why.empty() && !has_holes(settings.user))
      report("user", std::move(why));
    if (!settings.cache_key.empty() && !settings.cache)
      report("cache_key", "'cache_key' needs the cache", "add 'cache: true'");
    if (settings.concurrency == 0)
      report("concurrency", "'concurrency' must be 1 or more");
    const auto inside = [&](const std::string& key, const std::string& path) {
      if (path.empty() || leaves_the_workspace(path))
        report(key,
               fmt::format("'{}' is not a path inside the workspace", path));
    };
    for (const auto& file : settings.files)
      inside("files", file.first);
    for (const auto& pattern : settings.collect)
      inside("collect", pattern);
    for (const auto& pattern : settings.cache_key)
      inside("cache_key", pattern);
    for (const auto& name : settings.tools.value_or(std::vector<std::string>{}))
      if (find_tool(catalogue, name) == nullptr)
        problems.push_back(
            unknown_tool(name, location_of("tools"), tool_names(catalogue)));
  }

  const placement_request& asked;
  diagnostics& problems;
  const sandbox_settings& settings = asked.settings;
};

} // namespace

void validate(const placement_request& asked, const catalogue& catalogue,
              diagnostics& problems) {
  const auto& loop_service = catalogue.loop_service.name;
  if (asked.is_left_to_service) {
    for (const auto& [key, where] : asked.written)
      if (key != "mode" || asked.settings.mode == tool_mode::off)
        problems.push_back(
            {where, fmt::format("{} cannot honour '{}'", loop_service, key),
             "remove it, or name a sandbox under 'tools_run_on'"});
    return;
  }
  if (asked.provider.name == loop_service)
    return problems.push_back(
        {asked.provider.where,
         fmt::format("{} hosts an agent's loop, and is not a sandbox",
                     loop_service),
         fmt::format("write 'run_on: {}'", loop_service)});
  const auto* traits = placement{asked, catalogue}.traits;
  if (traits == nullptr)
    return problems.push_back(
        {asked.provider.where,
         fmt::format("no provider is named '{}'", asked.provider.name),
         suggest(asked.provider.name, provider_names(catalogue))});
  const placement_checker checker{asked, problems};
  checker.check_against(*traits, catalogue);
  checker.check_values(catalogue);
}

} // namespace troupe::core
