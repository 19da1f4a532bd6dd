#pragma once

// Shell completion. Each shell's script only passes the words typed so far back
// to troupe. So the candidates are worked out in one place, and never fall
// behind the commands.

#include "cli/usage/grammar.hpp"

namespace troupe::core::cli {

inline constexpr std::string_view asks_for_completions = "--complete";

/// Each shell, and the script that sets up completion in it.
inline constexpr std::array<std::pair<std::string_view, std::string_view>, 3>
    completion_scripts{{
        {"bash", R"sh(_troupe() {
  mapfile -t COMPREPLY < <("$1" --complete "${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null)
}
complete -o default -F _troupe troupe
)sh"},
        {"zsh", R"sh(#compdef troupe
_troupe() {
  local -a offered=(${(f)"$(${(Q)~words[1]} --complete "${(@)words[2,CURRENT]}" 2>/dev/null)"})
  if (($#offered)); then compadd -a offered; else _files; fi
}
if [[ $funcstack[1] == _troupe ]]; then _troupe; else compdef _troupe troupe; fi
)sh"},
        {"fish", R"sh(function __troupe_offered
    set -l words (commandline -opc)
    set -l typed (commandline -ct)
    $words[1] --complete $words[2..-1] "$typed" 2>/dev/null
end
complete -c troupe -f -n 'count (__troupe_offered) >/dev/null' -a '(__troupe_offered)'
)sh"},
    }};

/// Prints the candidates for the last of `words`, one on each line. If there
/// are none, the shell offers files.
int print_completions(const grammar& known,
                      const std::vector<std::string>& words,
                      const arguments& given, const environment& host);

} // namespace troupe::core::cli
