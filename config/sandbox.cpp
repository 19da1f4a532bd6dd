#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/placement_map.hpp"
#include "flows/suggest.hpp"
#include "flows/validate.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

std::optional<std::vector<std::string>>
read_texts(fields& keys, const char* key, reporter& report) {
  const bool present = keys.peek({key}) != nullptr;
  std::vector<std::string> all;
  for (const auto* item : keys.list({key})) {
    if (!item->is_scalar())
      report.error(item->where, fmt::format("'{}' must list text", key),
                   "put quotes round it");
    all.push_back(item->text);
  }
  return present ? std::optional{std::move(all)} : std::nullopt;
}

void read_workspace(fields& keys, sandbox_settings& into, reporter& report) {
  into.seed_from = keys.text({"seed_from"}).value_or(into.seed_from);
  into.project = keys.text({"project"}).value_or(into.project);
  if (const auto* files = keys.take({"files"}))
    read_pairs(*files, "files", into.files, report);
  into.setup = read_texts(keys, "setup", report).value_or(into.setup);
  into.collect = read_texts(keys, "collect", report).value_or(into.collect);
  fields packages{keys.take({"packages"}), "'packages'", report};
  into.apt = read_texts(packages, "apt", report).value_or(into.apt);
  into.pip = read_texts(packages, "pip", report).value_or(into.pip);
  into.npm = read_texts(packages, "npm", report).value_or(into.npm);
  packages.finish(severity::error);
}

void read_pod(fields& keys, pod_settings& into, reporter& report) {
  into.context = trim(keys.text({"context"}).value_or(into.context));
  into.space = trim(keys.text({"namespace"}).value_or(into.space));
  into.runtime_class =
      trim(keys.text({"runtime_class"}).value_or(into.runtime_class));
  if (const auto* labels = keys.take({"node_selector"}))
    read_pairs(*labels, "node_selector", into.node_selector, report);
  if (const auto* amounts = keys.take({"resources"}))
    read_pairs(*amounts, "resources", into.resources, report);
  if (const auto deadline = keys.seconds({"deadline"}, 1))
    into.deadline = deadline;
  if (const auto patience = keys.seconds({"schedule_timeout"}, 1))
    into.schedule_timeout = patience;
}

void read_permissions(fields& keys, sandbox_settings& into,
                      const catalogue& names, reporter& report) {
  if (const auto approval = keys.choice({"approval"}, {"auto", "prompt"}))
    into.needs_approval = approval == "prompt";
  if (const auto policy = keys.choice({"command_policy"}, {"open", "workdir"}))
    into.guards_paths = policy == "workdir";
  if (const auto mode = keys.choice({"mode"}, {"sandbox", "local_dev", "off"}))
    into.mode = mode == "sandbox" ? tool_mode::sandbox
                : mode == "off"   ? tool_mode::off
                                  : tool_mode::local_dev;
  if (const auto network = keys.flag({"network"}))
    into.network = network;
  if (const auto listed = read_allowed_tools(keys, "tools", names, report)) {
    into.tools.emplace();
    for (const auto& each : *listed)
      into.tools->push_back(each.name);
  }
}

/// Makes the host's paths absolute, and checks that they are there.
void find_host_paths(loading& load, placement_request& asked) {
  auto& settings = asked.settings;
  for (const auto& [key, path] :
       {std::pair{"seed_from", &settings.seed_from},
        std::pair{"project", &settings.project},
        std::pair{"certificates", &settings.certificates},
        std::pair{"ssh_config", &settings.ssh_config}}) {
    if (path->empty())
      continue;
    const bool wants_a_folder = path != &settings.ssh_config;
    const auto found =
        load.files->find(load.options.launch_directory / *path, wants_a_folder);
    if (!found)
      load.report.error(asked.written[key],
                        fmt::format("there is no {} {}",
                                    wants_a_folder ? "folder" : "file",
                                    path->string()),
                        "paths are relative to the launch directory");
    else
      *path = *found;
  }
}

} // namespace

void read_pairs(const node& written, const char* key,
                std::vector<std::pair<std::string, std::string>>& into,
                reporter& report) {
  if (!written.is_mapping())
    return report.error(written.where,
                        fmt::format("'{}' must map names to text", key));
  for (const auto& [name, content] : written.entries) {
    if (content->is_list() || content->is_mapping())
      report.error(content->where,
                   fmt::format("'{}' must be text", excerpt(name->text)));
    into.emplace_back(name->text, content->text);
  }
}

std::string provider_named(std::string_view written) {
  const auto name = lowercase(trim(written));
  return name == "native" ? "sandlock" : name;
}

std::optional<std::vector<reference>> read_allowed_tools(fields& owner,
                                                         const char* key,
                                                         const catalogue& names,
                                                         reporter& report) {
  const bool present = owner.peek({key}) != nullptr;
  std::vector<reference> allowed;
  for (const auto* listed : owner.list({key})) {
    const std::string name{trim(listed->text)};
    const auto found = tools_called(name, names);
    if (found.empty()) {
      const auto unknown = unknown_tool(name, listed->where, tool_names(names));
      report.error(unknown.where, unknown.what, unknown.hint);
    }
    for (const auto& each : found)
      allowed.push_back({each, listed->where});
  }
  return present ? std::optional{std::move(allowed)} : std::nullopt;
}

reference read_provider(fields& owner, key_names keys, const catalogue& names,
                        reporter& report) {
  const auto* found = owner.take_entry(keys);
  if (found == nullptr)
    return {};
  const auto& written = *found->content;
  reference named{provider_named(written.text), written.where};
  if (named.name.empty())
    report.error(written.where,
                 fmt::format("'{}' must be the name of a provider",
                             trim(found->key->text)),
                 suggest("", provider_names(names)));
  return named;
}

void read_sandbox(const node* written, placement_request& into,
                  const catalogue& names, reporter& report) {
  fields keys{written, "'sandbox'", report};
  if (written != nullptr)
    for (const auto& entry : written->entries)
      into.written[lowercase(trim(entry.key->text))] = entry.key->where;
  auto& settings = into.settings;
  if (const auto image = keys.text({"image"}))
    settings.image = trim(*image);
  if (const auto cpu = keys.number({"cpu"}, 0.01, 4096))
    settings.cpu = cpu;
  if (const auto memory = keys.count({"memory_mb"}, 6))
    settings.memory_mb = memory;
  if (const auto* env = keys.take({"env"}))
    read_pairs(*env, "env", settings.env, report);
  settings.timeout =
      keys.seconds({"timeout"}, 0.001).value_or(settings.timeout);
  settings.ttl = keys.seconds({"ttl"}, 1).value_or(settings.ttl);
  settings.concurrency =
      keys.count({"concurrency"}).value_or(settings.concurrency);
  if (const auto pull = keys.flag({"pull"}))
    settings.pull = pull;
  settings.host = trim(keys.text({"host"}).value_or(settings.host));
  settings.ssh_config = keys.text({"ssh_config"}).value_or(settings.ssh_config);
  settings.workdir = keys.text({"workdir"}).value_or(settings.workdir);
  settings.address = trim(keys.text({"address"}).value_or(settings.address));
  settings.certificates =
      keys.text({"certificates"}).value_or(settings.certificates);
  read_pod(keys, settings.pod, report);
  if (attachment<own_placement>(keys.peek({"own"})) != nullptr)
    into.own = *attachment<own_placement>(keys.take({"own"}));
  read_workspace(keys, settings, report);
  read_permissions(keys, settings, names, report);
  // A sandbox that ignored a setting would not be the one that was asked for.
  keys.finish(severity::error);
}

placement_request settle_placement(loading& load, reference provider,
                                   const node* sandbox, bool is_shared) {
  const auto& options = load.options;
  auto settled = options.fallback.run_on;
  settled.provider = std::move(provider);
  const auto* traits =
      find_provider(options.catalogue, placement{&settled}.provider());
  auto& settings = settled.settings;
  if (traits != nullptr)
    drop_unfit_defaults(settings, *traits);
  read_sandbox(sandbox, settled, options.catalogue, load.report);
  if (traits != nullptr && traits->runs_images && options.image) {
    settings.image = options.image;
    load.image_was_used = true;
  }
  if (is_shared && options.project) {
    settings.project = *options.project;
    settled.written.erase("project");
  }
  settings.collect.insert(settings.collect.end(), options.collect.begin(),
                          options.collect.end());
  find_host_paths(load, settled);
  validate(settled, load.options.catalogue, load.report.problems);
  return settled;
}

} // namespace troupe::core::config
