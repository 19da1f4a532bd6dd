// `troupe completion`: prints a shell's completion script.

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "cli/usage/completion.hpp"

namespace troupe::core::cli {

int completion(arguments& given, const environment&) {
  for (const auto& [shell, script] : completion_scripts)
    if (shell == given.shell)
      return print_result(script) ? exit_succeeded : exit_failed;
  print_problems(
      {{.what = fmt::format("there is no completion for '{}'", given.shell),
        .hint = "there is for bash, zsh and fish"}});
  return exit_bad_input;
}

} // namespace troupe::core::cli
