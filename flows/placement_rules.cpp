// Whether a provider can honour what a `sandbox` mapping asks of it.

#include <fmt/format.h>

#include "flows/host_references.hpp"
#include "flows/placement_map.hpp"
#include "flows/suggest.hpp"
#include "flows/validate.hpp"
#include "messages/values/address.hpp"
#include "messages/values/workspace_prefix.hpp"

namespace troupe::core {
namespace {

bool leaves_the_workspace(const std::string& path) {
  return (path.starts_with('/') &&
          !path.starts_with(std::string{workspace_prefix} + '/')) ||
         ("/" + path + "/").find("/../") != std::string::npos;
}

/// One member of the settings, by the way to it.
struct setting {
  bool (*is_set)(const sandbox_settings&);
  void (*clear)(sandbox_settings&); ///< Null for a safeguard.
};

template <auto... Way>
constexpr setting setting_at{[](const sandbox_settings& all) {
                               static const sandbox_settings none;
                               return (all.*....*Way) != (none.*....*Way);
                             },
                             [](sandbox_settings& all) {
                               const sandbox_settings none;
                               (all.*....*Way) = (none.*....*Way);
                             }};

struct limited_key {
  const char* key;
  setting value;
  bool is_honoured;
  const char* hint;
};

/// The keys that not every provider can honour.
std::vector<limited_key> limited_keys(const provider_traits& traits) {
  using all = sandbox_settings;
  using pod = pod_settings;
  const auto* boxed = "remove it, or run on docker";
  const auto* in_place =
      "it works on your own files: remove it, or run on local";
  const auto* remote = "remove it, or run on ssh";
  const auto* pods = "remove it, or run on kubernetes";
  const auto* served = "remove it, or run on remote";
  const auto* theirs = "the sandbox is its server's: set it there";
  const setting network_off{
      [](const all& asked) { return asked.network == false; }, nullptr};
  return {
      {"image", setting_at<&all::image>, traits.runs_images, boxed},
      {"cpu", setting_at<&all::cpu>, traits.runs_images, boxed},
      {"memory_mb", setting_at<&all::memory_mb>, traits.runs_images, boxed},
      {"pull", setting_at<&all::pull>, traits.runs_images, boxed},
      {"packages", setting_at<&all::apt>, traits.runs_images,
       "apt would change the machine itself: remove it, or run on docker"},
      {"network", network_off, traits.cuts_network,
       "remove it, or run on sandlock or docker"},
      {"seed_from", setting_at<&all::seed_from>, !traits.in_place, in_place},
      {"files", setting_at<&all::files>, !traits.in_place, in_place},
      {"host", setting_at<&all::host>, traits.over_ssh, remote},
      {"ssh_config", setting_at<&all::ssh_config>, traits.over_ssh, remote},
      {"workdir", setting_at<&all::workdir>, traits.over_ssh, remote},
      {"context", setting_at<&all::pod, &pod::context>, traits.runs_pods, pods},
      {"namespace", setting_at<&all::pod, &pod::space>, traits.runs_pods, pods},
      {"runtime_class", setting_at<&all::pod, &pod::runtime_class>,
       traits.runs_pods, pods},
      {"node_selector", setting_at<&all::pod, &pod::node_selector>,
       traits.runs_pods, pods},
      {"resources", setting_at<&all::pod, &pod::resources>, traits.runs_pods,
       pods},
      {"deadline", setting_at<&all::pod, &pod::deadline>, traits.runs_pods,
       pods},
      {"schedule_timeout", setting_at<&all::pod, &pod::schedule_timeout>,
       traits.runs_pods, pods},
      {"address", setting_at<&all::address>, traits.is_served, served},
      {"certificates", setting_at<&all::certificates>, traits.is_served,
       served},
      {"seed_from", setting_at<&all::seed_from>, !traits.is_served, theirs},
      {"files", setting_at<&all::files>, !traits.is_served, theirs},
      {"packages", setting_at<&all::pip>, !traits.is_served, theirs},
      {"packages", setting_at<&all::npm>, !traits.is_served, theirs},
      // Only a provider's own objection limits this one.
      {"ttl", setting_at<&all::ttl>, true, ""},
  };
}

struct placement_checker {
  const location& place_of(const char* key) const {
    const auto written = asked.written.find(key);
    return written == asked.written.end() ? asked.provider.where
                                          : written->second;
  }

  void complain(const char* key, std::string what,
                std::string hint = {}) const {
    problems.push_back({place_of(key), std::move(what), std::move(hint)});
  }

  void check_what_it_can_honour(const provider_traits& traits) const {
    const auto refuse = [&](const char* key, const char* hint) {
      complain(key,
               fmt::format("{} cannot honour '{}'",
                           asked.provider.name.empty() ? "the launch directory"
                                                       : traits.name,
                           key),
               hint);
    };
    for (const auto& each : limited_keys(traits))
      if (!each.is_honoured && each.value.is_set(settings))
        refuse(each.key, each.hint);
    if (traits.is_served &&
        (!parse_address(settings.address) || settings.certificates.empty()))
      complain(
          "address",
          "remote needs a server's address, and certificates that it trusts",
          "add 'sandbox: {address: HOST:PORT, certificates: FOLDER}'");
    if (traits.objections)
      for (const auto& [key, hint] : traits.objections(settings))
        refuse(key.c_str(), hint.c_str());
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

  void check_values(const catalogue& catalogue) const {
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
      if (find_tool(catalogue, name) == nullptr)
        problems.push_back(
            unknown_tool(name, place_of("tools"), tool_names(catalogue)));
  }

  const placement_request& asked;
  diagnostics& problems;
  const sandbox_settings& settings = asked.settings;
};

} // namespace

void drop_unfit_defaults(sandbox_settings& settings,
                         const provider_traits& traits) {
  const auto keys = limited_keys(traits);
  for (const auto& each : keys)
    if (!each.is_honoured && each.value.clear != nullptr)
      each.value.clear(settings);
  if (!traits.objections)
    return;
  for (const auto& unfit : traits.objections(settings))
    if (const auto found =
            std::ranges::find(keys, unfit.key, &limited_key::key);
        found != keys.end() && found->value.clear != nullptr)
      found->value.clear(settings);
}

void validate(const placement_request& asked, const catalogue& catalogue,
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
  const auto* traits = find_provider(catalogue, placement{&asked}.provider());
  if (traits == nullptr)
    return problems.push_back(
        {asked.provider.where,
         fmt::format("no provider is named '{}'", asked.provider.name),
         suggest(asked.provider.name, provider_names(catalogue))});
  const placement_checker checker{asked, problems};
  checker.check_what_it_can_honour(*traits);
  checker.check_values(catalogue);
}

} // namespace troupe::core
