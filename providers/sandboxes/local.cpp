// The launch plans of the providers whose commands run on this machine.

#include <algorithm>

#include "messages/text/text.hpp"
#include "providers/sandboxes/launch_plan.hpp"

namespace troupe::core {
namespace {

/// Enough of the host's environment to find and run the user's toolchains.
environment::variables few_variables(const environment& host) {
  auto passed = host.only({"PATH", "HOME"});
  passed["LANG"] = "C.UTF-8";
  return passed;
}

} // namespace

launch_plan plan_local(const sandbox_spec& spec, const environment& host) {
  const auto workspace = spec.folder / "workspace";
  return {
      .description = "local, not a security boundary",
      .watchdog_config = {.folder = workspace,
                          .scratch = spec.folder / "tmp",
                          .try_namespaces =
                              lowercase(host.first_of({"TROUPE_NAMESPACES"})) !=
                              "off"},
      .environment = few_variables(host),
      .new_workspace = workspace,
  };
}

launch_plan plan_sandlock(const sandbox_spec& spec, const environment& host) {
  auto plan = plan_local(spec, host);
  plan.description = "sandlock";
  plan.environment = {
      {"LANG", "C.UTF-8"},
      {"PATH", "/usr/local/bin:/usr/bin:/bin:/usr/local/sbin:/usr/sbin:/sbin"}};
  const auto cap =
      to_number(host.first_of({"TROUPE_LANDLOCK_ABI"})).value_or(1000);
  plan.watchdog_config.confined = {
      spec.settings.network.value_or(false),
      static_cast<std::uint64_t>(std::clamp(cap, 0.0, 1000.0))};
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

} // namespace troupe::core
