// The launch plans of the providers whose commands run on this machine.

#include <algorithm>

#include <fmt/format.h>

#include "messages/text/text.hpp"
#include "providers/sandboxes/launch_plan.hpp"
#include "providers/sandboxes/traits.hpp"
#include "providers/workspace/overlay_layer.hpp"

namespace troupe::core {
namespace {

/// Enough of the host's environment to find and run the user's toolchains.
environment::variables few_variables(const environment& host) {
  auto passed = host.only({"PATH", "HOME"});
  passed["LANG"] = "C.UTF-8";
  return passed;
}

constexpr const char* is_no_boundary =
    " is not a security boundary: commands run as you, and can reach your "
    "files and the network.";
constexpr const char* without_namespaces =
    " Where the kernel refuses namespaces, /workspace is not mounted but "
    "rewritten in the text of commands";

std::vector<objection> inplace_objections(const sandbox_settings& settings) {
  const auto* hint = "it works on your own files: remove it, or run on local";
  std::vector<objection> found;
  if (!settings.seed_from.empty())
    found.push_back({"seed_from", hint});
  if (!settings.files.empty())
    found.push_back({"files", hint});
  return found;
}

std::optional<missing_setting>
missing_project(const sandbox_settings& settings) {
  if (!settings.project.empty())
    return std::nullopt;
  return missing_setting{"project", "inplace needs a folder to work in",
                         "add 'sandbox: {project: FOLDER}', or pass -C FOLDER"};
}

} // namespace

bool tries_namespaces(const environment& host) {
  return lowercase(host.first_of({"TROUPE_NAMESPACES"})) != "off";
}

launch_plan plan_local(const sandbox_spec& spec, const environment& host) {
  const auto workspace = spec.folder / "workspace";
  launch_plan plan{
      .description = "local, not a security boundary",
      .watchdog_config = {.folder = workspace,
                          .scratch = spec.folder / "tmp",
                          .try_namespaces = tries_namespaces(host)},
      .environment = few_variables(host),
      .new_workspace = workspace,
  };
  if (const auto& overlay = spec.overlay) {
    // The overlay covers its own upper folder, in the guest's namespace alone.
    auto& config = plan.watchdog_config;
    config.folder = upper_of(spec.folder);
    config.overlays = {
        {config.folder, workspace_mount_options(*overlay, spec.folder)}};
    if (overlay->has_scratch)
      config.overlays.push_back(
          {config.scratch, scratch_mount_options(*overlay, spec.folder)});
    plan.new_workspace.reset();
  }
  return plan;
}

launch_plan plan_sandlock(const sandbox_spec& spec, const environment& host) {
  auto plan = plan_local(spec, host);
  plan.description = "sandlock";
  plan.environment = {
      {"LANG", "C.UTF-8"},
      {"PATH", "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"}};
  if (spec.settings.network != true && spec.settings.needs_a_proxy())
    plan.proxy_host = host;
  const auto cap =
      to_number(host.first_of({"TROUPE_LANDLOCK_ABI"})).value_or(1000);
  plan.watchdog_config.confined = {
      spec.settings.network.value_or(false),
      static_cast<std::uint64_t>(std::clamp(cap, 0.0, 1000.0)),
      plan.proxy_host.has_value()};
  return plan;
}

launch_plan plan_inplace(const sandbox_spec& spec, const environment& host) {
  const auto& project = spec.settings.project;
  return {
      .description =
          "in place in " + project.string() + ", not a security boundary",
      .watchdog_config = {.folder = project,
                          .scratch = temporary_folder(host) / spec.name},
      .environment = few_variables(host),
  };
}

provider_traits local_traits() {
  return {.name = "local",
          .place = "a new folder on this machine",
          .protection = fmt::format(
              "local{}{}, and commands can also see your other processes.",
              is_no_boundary, without_namespaces),
          .keys = {"cache", "cache_key"},
          .abilities = {ability::runs_unconfined, ability::forks_by_overlay}};
}

provider_traits subprocess_traits() {
  return {.name = "subprocess",
          .place = "a new folder on this machine",
          .protection = fmt::format("subprocess{} Refusing paths outside the "
                                    "workspace is only a guard rail.{}.",
                                    is_no_boundary, without_namespaces),
          .keys = {"cache", "cache_key"},
          .abilities = {ability::runs_unconfined, ability::forks_by_overlay},
          .defaults = {.guards_paths = true}};
}

provider_traits inplace_traits() {
  return {.name = "inplace",
          .place = "your own folder",
          .protection = fmt::format("inplace{} Changes are made for real.",
                                    is_no_boundary),
          .abilities = {ability::works_in_place, ability::runs_unconfined,
                        ability::forks_by_overlay},
          // The user's own folder exists only once, so a branch gets a copy.
          .provider_of_branches = "local",
          .objections = inplace_objections,
          .find_missing = missing_project};
}

provider_traits sandlock_traits() {
  return {.name = "sandlock",
          .aliases = {"native"},
          .place = "a new folder on this machine, under Landlock and seccomp",
          .protection = fmt::format(
              "Commands can write only the workspace and a private temporary "
              "folder, and read only those and the system's folders. They "
              "cannot touch other processes.{}, and nothing stops chmod.",
              without_namespaces),
          .keys = {"network", "setup_network", "cache", "cache_key"},
          .abilities = {ability::forks_by_overlay, ability::lists_hosts},
          .defaults = {.network = false}};
}

} // namespace troupe::core
