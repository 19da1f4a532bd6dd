#include "cli/usage/completion.hpp"

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "providers/state/run_list.hpp"

namespace troupe::core::cli {
namespace {

std::vector<std::string> offered_for(const grammar& known,
                                     const std::vector<std::string>& words,
                                     const arguments& given,
                                     const environment& host) {
  if (words.size() == 1 || (words.size() == 2 && words.front() == "help"))
    return words.back().starts_with('-') ? option_names(known.app)
                                         : known.command_names();
  const auto* named = known.command_named(words.front());
  const auto& command = named != nullptr ? *named : *known.command_named("run");
  const auto& before = words[words.size() - 2];
  std::vector<std::string> offered;
  if (before == "--run-on")
    for (const auto& provider : builtin_catalogue(given.added).providers)
      offered.push_back(provider.name);
  if (const auto* option = before.starts_with('-')
                               ? command.get_option_no_throw(before)
                               : nullptr;
      option != nullptr && option->get_items_expected_max() > 0)
    return offered;
  if (words.back().starts_with('-'))
    return option_names(command);
  if (command.get_option_no_throw("SHELL") != nullptr)
    for (const auto& script : completion_scripts)
      offered.emplace_back(script.first);
  if (command.get_option_no_throw("RUN") != nullptr) {
    offered.emplace_back("last");
    for (const auto& past : list_runs(config::state_directory(host)))
      offered.push_back(past.id);
  }
  return offered;
}

} // namespace

int print_completions(const grammar& known,
                      const std::vector<std::string>& words,
                      const arguments& given, const environment& host) {
  std::string lines;
  if (!words.empty())
    for (const auto& offered : offered_for(known, words, given, host))
      if (offered.starts_with(words.back()))
        lines += offered + "\n";
  return print_result(lines) ? exit_succeeded : exit_failed;
}

} // namespace troupe::core::cli
