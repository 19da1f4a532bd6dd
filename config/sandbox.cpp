// Reads a provider's name and its `sandbox` mapping, and fits the defaults to
// the provider.

#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/placement_map.hpp"
#include "flows/sandbox_template.hpp"
#include "flows/suggest.hpp"
#include "flows/validate.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

/// Calls `visit(path, row)` for each key of `sandbox`, nested keys included.
template <class Visit>
void for_each_setting(Visit visit) {
  for (const auto& row : keys_of::sandbox<>.rows)
    visit(std::string{row.key.name}, row);
  for (const auto& row : keys_of::packages<>.rows)
    visit(std::string{"packages."} + row.key.name, row);
}

/// A default applies only to the providers that can honour it. A safeguard
/// stays, so that the validator refuses it.
void drop_unfit_defaults(sandbox_settings& settings,
                         const provider_traits& traits) {
  const auto drop_if = [&](auto is_unfit) {
    for_each_setting([&](const std::string& path, const auto& row) {
      if (row.stored.clear != nullptr && is_unfit(path, row.key))
        row.stored.clear(row.key, settings);
    });
  };
  // A folder of an ssh host is not one of an image.
  if (settings.keeps_its_workdir() && !traits.honours("host"))
    settings.workdir.clear();
  if (traits.honours("image") &&
      !objection_to_image_folder(settings.workdir).empty())
    settings.workdir.clear();
  drop_if([&](const std::string& path, const key& setting) {
    return !setting.opt_in_hint.empty() && !traits.honours(path);
  });
  if (traits.objections)
    for (const auto& refused : traits.objections(settings))
      drop_if([&](const std::string& path, const key&) {
        return path == refused.key;
      });
}

std::vector<opt_in_key> opt_in_keys_of(const sandbox_settings& settings) {
  std::vector<opt_in_key> found;
  for_each_setting([&](std::string path, const auto& row) {
    if (!row.key.opt_in_hint.empty() && row.stored.is_set(row.key, settings))
      found.push_back({std::move(path), row.key.opt_in_hint});
  });
  return found;
}

/// Makes the host's paths absolute, and checks that they exist.
void find_host_paths(loading& load, placement_request& asked) {
  for (const auto& row : keys_of::sandbox<>.rows) {
    if (row.key.type.path == host_path::no)
      continue;
    const bool is_a_folder = row.key.type.path == host_path::folder;
    row.stored.change_path(
        row.key, asked.settings, [&](std::filesystem::path& path) {
          if (path.empty() ||
              (&path == &asked.settings.seed_from && has_holes(path.native())))
            return;
          if (const auto found = load.files->find(
                  load.options.launch_directory / path, is_a_folder))
            path = *found;
          else
            load.report.error(asked.written[row.key.name],
                              fmt::format("there is no {} {}",
                                          is_a_folder ? "folder" : "file",
                                          path.string()),
                              "paths are relative to the launch directory");
        });
  }
}

std::optional<network_policy> read_network_policy(fields& keys,
                                                  const key& wanted) {
  if (const auto* found = keys.peek(wanted);
      found == nullptr || !found->content->is_list()) {
    const auto is_open = keys.flag(wanted);
    return is_open ? std::optional{network_policy{*is_open}} : std::nullopt;
  }
  network_policy policy;
  for (const auto& item : keys.take(wanted)->items)
    if (auto rule = host_rule::parse(item->text))
      policy.hosts.push_back(std::move(*rule));
    else
      keys.report().error(item->where,
                          fmt::format("'{}' is not a host that '{}' can list",
                                      excerpt(item->text), wanted.name),
                          rule.error().message);
  return policy;
}

} // namespace

void read_network(const key_source& from, const key& wanted,
                  sandbox_settings& into) {
  if (auto policy = read_network_policy(from.keys, wanted)) {
    into.network = policy->is_open;
    into.allowed_hosts = std::move(policy->hosts);
  }
}

void read_setup_network(const key_source& from, const key& wanted,
                        sandbox_settings& into) {
  if (auto policy = read_network_policy(from.keys, wanted))
    into.setup_network = std::move(policy);
}

bool limits_the_setup(const key&, const sandbox_settings& settings) {
  return settings.setup_network &&
         !(settings.setup_network->is_open && settings.network != false);
}

void read_packages(const key_source& from, const key& wanted,
                   sandbox_settings& into) {
  fields keys{from.keys.take(wanted), "'packages'", from.keys.report()};
  keys_of::packages<>.read({keys}, into);
  keys.finish(severity::error);
}

void read_offered_tools(const key_source& from, const key& wanted,
                        sandbox_settings& into) {
  if (const auto listed =
          read_allowed_tools(from.keys, wanted, *from.catalogue)) {
    into.tools.emplace();
    for (const auto& each : *listed)
      into.tools->push_back(each.name);
  }
}

bool asks_for_approval(const key&, const sandbox_settings& settings) {
  return settings.needs_approval == true;
}

bool cuts_the_network(const key&, const sandbox_settings& settings) {
  return settings.network == false;
}

bool narrows_the_tools(const key&, const sandbox_settings& settings) {
  return settings.tools.has_value();
}

std::string provider_named(std::string_view written, const catalogue& names) {
  auto name = lowercase(trim(written));
  for (const auto& traits : names.providers)
    if (std::ranges::count(traits.aliases, name) > 0)
      return traits.name;
  return name;
}

std::optional<std::vector<reference>>
read_allowed_tools(fields& owner, const key& wanted, const catalogue& names) {
  const bool present = owner.peek(wanted) != nullptr;
  std::vector<reference> allowed;
  for (const auto* listed : owner.list(wanted)) {
    const std::string name{trim(listed->text)};
    const auto found = tools_called(name, names);
    if (found.empty()) {
      const auto unknown = unknown_tool(name, listed->where, tool_names(names));
      owner.report().error(unknown.where, unknown.what, unknown.hint);
    }
    for (const auto& each : found)
      allowed.push_back({each, listed->where});
  }
  return present ? std::optional{std::move(allowed)} : std::nullopt;
}

reference read_provider(fields& owner, key_list keys, const catalogue& names) {
  const auto* found = owner.take_entry(keys);
  if (found == nullptr)
    return {};
  const auto& written = *found->content;
  reference named{provider_named(written.text, names), written.where};
  if (named.name.empty())
    owner.report().error(written.where,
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
  keys_of::sandbox<>.read({keys, &names}, into.settings);
  if (const auto* own =
          keys.take_attached<own_placement>(keys_of::attached<>["own"]))
    into.own = *own;
  // A sandbox that ignored a setting would not be the one that was asked for.
  keys.finish(severity::error);
}

placement_request settle_placement(loading& load, reference provider,
                                   const node* sandbox, bool is_shared) {
  const auto& options = load.options;
  auto settled = options.fallback.run_on;
  settled.provider = std::move(provider);
  const auto* traits = placement{settled, options.catalogue}.traits;
  auto& settings = settled.settings;
  if (traits != nullptr)
    drop_unfit_defaults(settings, *traits);
  read_sandbox(sandbox, settled, options.catalogue, load.report);
  if (traits != nullptr && traits->honours("image") && options.image) {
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
  settled.opt_in_keys = opt_in_keys_of(settings);
  validate(settled, load.options.catalogue, load.report.problems);
  return settled;
}

placement_request settle_item_placement(file_scope& file, const node& sandbox) {
  const auto& catalogue = file.load.options.catalogue;
  auto own = file.placement;
  auto& settings = own.settings;
  if (const placement outer{file.placement, catalogue}; outer.is_in_place()) {
    own.provider = {outer.provider_of_branches(), sandbox.where};
    settings.needs_approval = outer.needs_approval();
    settings.project.clear();
  }
  // That folder exists only once.
  if (settings.keeps_its_workdir())
    settings.workdir.clear();
  own.own.lent = nullptr;
  read_sandbox(&sandbox, own, catalogue, file.report);
  find_host_paths(file.load, own);
  own.opt_in_keys = opt_in_keys_of(settings);
  return own;
}

} // namespace troupe::core::config
