// The providers whose commands are processes of this machine.

#include "messages/values/text.hpp"
#include "providers/sandboxes/launch.hpp"

namespace troupe {
namespace {

/// Enough of the host's environment to find and run the user's toolchains.
std::vector<std::string> few_variables(const environment& host) {
  std::vector<std::string> passed{"LANG=C.UTF-8"};
  for (const char* name : {"PATH", "HOME"})
    if (const auto content = host.find(name))
      passed.push_back(std::string{name} + "=" + *content);
  return passed;
}

} // namespace

launch_plan plan_local(const sandbox_spec& spec, const environment& host) {
  const auto workspace = spec.folder / "workspace";
  return {
      .description = "local, not a security boundary",
      .orders = {.folder = workspace,
                 .try_namespaces =
                     lowercase(host.first_of({"TROUPE_NAMESPACES"})) != "off"},
      .environment = few_variables(host),
      .new_workspace = workspace,
  };
}

launch_plan plan_inplace(const sandbox_spec& spec, const environment& host) {
  return {
      .description =
          "in place in " + spec.project.string() + ", not a security boundary",
      .orders = {.folder = spec.project},
      .environment = few_variables(host),
  };
}

} // namespace troupe
