#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"

namespace troupe::core::cli {

using action = std::function<int(arguments&, const environment&)>;

/// Every command and option of `troupe`. The help, the completions and the
/// manual page all come from this grammar.
struct grammar {
  /// Parsing fills in `given`.
  explicit grammar(arguments& given);

  /// Returns the commands in the order of the help.
  std::vector<const CLI::App*> commands() const {
    return app.get_subcommands({});
  }

  /// Returns null if there is no such command.
  const CLI::App* command_named(std::string_view name) const;
  std::vector<std::string> command_names() const;

  CLI::App app;
  std::map<std::string, action> actions;
};

/// Returns the names of a command's options, with their dashes.
std::vector<std::string> option_names(const CLI::App& command);

} // namespace troupe::core::cli
