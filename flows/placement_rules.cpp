// Whether a provider can honour what a `sandbox` mapping asks of it.

#include <fmt/format.h>

#include "flows/host_references.hpp"
#include "flows/sites.hpp"
#include "flows/suggest.hpp"
#include "flows/validate.hpp"
#include "messages/values/address.hpp"

namespace troupe::core {
namespace {

bool leaves_the_workspace(const std::string& path) {
  return (path.starts_with('/') && !path.starts_with("/workspace/")) ||
         ("/" + path + "/").find("/../") != std::string::npos;
}

struct placement_checker {
  void complain(const char* key, std::string what,
                std::string hint = {}) const {
    const auto written = asked.written.find(key);
    problems.push_back({written == asked.written.end() ? asked.provider.where
                                                       : written->second,
                        std::move(what), std::move(hint)});
  }

  void check_what_it_can_honour(const provider_traits& traits) const {
    const auto only_if = [&](bool can, const char* key, bool is_set,
                             const char* hint) {
      if (is_set && !can)
        complain(key,
                 fmt::format("{} cannot honour '{}'",
                             asked.provider.name.empty()
                                 ? "the launch directory"
                                 : traits.name,
                             key),
                 hint);
    };
    const auto* boxed = "remove it, or run on docker";
    only_if(traits.runs_images, "image", settings.image.has_value(), boxed);
    only_if(traits.runs_images, "cpu", settings.cpu.has_value(), boxed);
    only_if(traits.runs_images, "memory_mb", settings.memory_mb.has_value(),
            boxed);
    only_if(traits.runs_images, "pull", settings.pull.has_value(), boxed);
    only_if(traits.runs_images, "packages", !settings.apt.empty(),
            "apt would change the machine itself: remove it, or run on docker");
    only_if(traits.cuts_network, "network", settings.network == false,
            "remove it, or run on sandlock or docker");
    const auto* in_place =
        "it works on your own files: remove it, or run on local";
    only_if(!traits.in_place, "seed_from", !settings.seed_from.empty(),
            in_place);
    only_if(!traits.in_place, "files", !settings.files.empty(), in_place);
    const auto* remote = "remove it, or run on ssh";
    only_if(traits.over_ssh, "host", !settings.host.empty(), remote);
    only_if(traits.over_ssh, "ssh_config", !settings.ssh_config.empty(),
            remote);
    only_if(traits.over_ssh, "workdir", !settings.workdir.empty(), remote);
    const auto& pod = settings.pod;
    for (const auto& [key, is_set] :
         {std::pair{"context", !pod.context.empty()},
          {"namespace", !pod.space.empty()},
          {"runtime_class", !pod.runtime_class.empty()},
          {"node_selector", !pod.node_selector.empty()},
          {"resources", !pod.resources.empty()},
          {"deadline", pod.deadline.has_value()},
          {"schedule_timeout", pod.schedule_timeout.has_value()}})
      only_if(traits.runs_pods, key, is_set, "remove it, or run on kubernetes");
    const auto* served = "remove it, or run on remote";
    only_if(traits.is_served, "address", !settings.address.empty(), served);
    only_if(traits.is_served, "certificates", !settings.certificates.empty(),
            served);
    for (const auto& [key, is_set] :
         {std::pair{"seed_from", !settings.seed_from.empty()},
          {"files", !settings.files.empty()},
          {"packages", !settings.pip.empty() || !settings.npm.empty()}})
      only_if(!traits.is_served, key, is_set,
              "the sandbox is its server's: set it there");
    if (traits.is_served &&
        (!parse_address(settings.address) || settings.certificates.empty()))
      complain(
          "address",
          "remote needs a server's address, and certificates that it trusts",
          "add 'sandbox: {address: HOST:PORT, certificates: FOLDER}'");
    if (traits.objections)
      for (const auto& [key, hint] : traits.objections(settings))
        only_if(false, key.c_str(), true, hint.c_str());
    if (!settings.network.value_or(!traits.offline) &&
        !(settings.apt.empty() && settings.pip.empty() && settings.npm.empty()))
      complain("packages", "packages cannot be installed with the network off",
               "add 'network: true'");
    if (settings.workdir.starts_with('~') &&
        !(settings.workdir + "/").starts_with("~/"))
      complain("workdir", "'~' can stand only for your own home folder");
    if (traits.over_ssh && settings.host.empty())
      complain("host", "ssh needs a host", "add 'sandbox: {host: NAME}'");
    if (traits.in_place && !asked.provider.name.empty() &&
        settings.project.empty())
      complain("project", "inplace needs a folder to work in",
               "add 'sandbox: {project: FOLDER}', or pass -C FOLDER");
  }

  void check_values(const catalogue& names) const {
    for (const auto& [variable, content] : settings.env)
      if (!is_variable_name(variable) ||
          content.find('\0') != std::string::npos)
        complain("env",
                 fmt::format("'{}' cannot be a shell variable", variable),
                 "a name has letters, digits and '_', and a value has no NUL");
    if (asked.own.lent && settings.mode == tool_mode::local_dev)
      complain("mode", std::string{no_local_dev_when_lent});
    if (settings.concurrency == 0)
      complain("concurrency", "'concurrency' must be 1 or more");
    const auto inside = [&](const char* key, const std::string& path) {
      if (path.empty() || leaves_the_workspace(path))
        complain(key,
                 fmt::format("'{}' is not a path inside the workspace", path));
    };
    for (const auto& file : settings.files)
      inside("files", file.first);
    for (const auto& pattern : settings.collect)
      inside("collect", pattern);
    for (const auto& name : settings.tools.value_or(std::vector<std::string>{}))
      if (find_tool(names, name) == nullptr)
        complain("tools", fmt::format("no tool is named '{}'", name),
                 suggest(name, tool_names(names)));
  }

  const placement& asked;
  diagnostics& problems;
  const sandbox_settings& settings = asked.settings;
};

} // namespace

std::vector<std::string> provider_names(const catalogue& names) {
  std::vector<std::string> all;
  all.reserve(names.providers.size() + 1);
  for (const auto& known : names.providers)
    all.push_back(known.name);
  all.emplace_back(loop_host);
  return all;
}

void validate(const placement& asked, const catalogue& names,
              diagnostics& problems) {
  if (asked.is_left_to_service) {
    for (const auto& [key, where] : asked.written)
      if (key != "mode" || asked.settings.mode == tool_mode::off)
        problems.push_back(
            {where, fmt::format("{} cannot honour '{}'", loop_host, key),
             "remove it, or name a sandbox under 'tools_run_on'"});
    return;
  }
  if (asked.provider.name == loop_host)
    return problems.push_back(
        {asked.provider.where,
         fmt::format("{} hosts an agent's loop, and is not a sandbox",
                     loop_host),
         fmt::format("write 'run_on: {}'", loop_host)});
  const auto* traits = find_provider(names, site{&asked}.provider());
  if (traits == nullptr)
    return problems.push_back(
        {asked.provider.where,
         fmt::format("no provider is named '{}'", asked.provider.name),
         suggest(asked.provider.name, provider_names(names))});
  const placement_checker checker{asked, problems};
  checker.check_what_it_can_honour(*traits);
  checker.check_values(names);
}

} // namespace troupe::core
