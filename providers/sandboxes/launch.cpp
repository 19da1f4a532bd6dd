#include "providers/sandboxes/launch.hpp"

#include <fmt/format.h>
#include <sys/utsname.h>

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
  for (const auto& [name, content] : settings.env)
    entries.push_back(fmt::format("{}={}", name, content));
  return entries;
}

std::string check_of_the_machine() {
  utsname here{};
  ::uname(&here);
  return fmt::format("[ \"$(uname -sm)\" = 'Linux {0}' ] || "
                     "{{ echo \"it runs $(uname -sm), and this troupe needs "
                     "Linux {0}\" >&2; exit 1; }}; ",
                     here.machine);
}

bool is_on_path(std::string_view program, const environment& host) {
  const auto path = host.first_of({"PATH"});
  for (std::size_t at = 0; at < path.size();
       at = std::min(path.find(':', at), path.size()) + 1) {
    const std::filesystem::path folder =
        path.substr(at, path.find(':', at) - at);
    if (::access((folder / program).c_str(), X_OK) == 0)
      return true;
  }
  return false;
}

std::filesystem::path temporary_folder(const environment& host) {
  const std::filesystem::path named = host.first_of({"TMPDIR"});
  return named.is_absolute() ? named : "/tmp";
}

std::string shell_quoted(std::string_view text) {
  std::string word = "'";
  for (const char next : text)
    word += next == '\'' ? std::string{"'\\''"} : std::string{next};
  return word + "'";
}

} // namespace troupe::core
