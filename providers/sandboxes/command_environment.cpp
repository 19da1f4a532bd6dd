#include "providers/sandboxes/command_environment.hpp"

#include <fmt/format.h>

namespace troupe::core {

std::vector<std::string> command_environment(const sandbox_settings& settings) {
  // Nobody is there to quit a pager or an editor, or to type a password.
  std::vector<std::string> entries{
      "TERM=dumb",
      "PAGER=cat",
      "GIT_PAGER=cat",
      "EDITOR=false",
      "VISUAL=false",
      "GIT_EDITOR=false",
      "GIT_TERMINAL_PROMPT=0",
      "DEBIAN_FRONTEND=noninteractive",
  };
  for (const auto* pairs : {&settings.env, &settings.secrets})
    for (const auto& [name, content] : *pairs)
      entries.push_back(fmt::format("{}={}", name, content));
  return entries;
}

} // namespace troupe::core
