#pragma once

#include <CLI/CLI.hpp>

#include "cli/commands.hpp"

namespace troupe::core::cli {

using action = std::function<int(arguments&, const environment&)>;

/// Every command and option. Help, completion and the manual page all read it.
struct grammar {
  /// Parsing fills in `given`.
  explicit grammar(arguments& given);

  /// In the order of the help.
  std::vector<const CLI::App*> commands() const {
    return app.get_subcommands({});
  }

  /// Null if there is none.
  const CLI::App* command_named(std::string_view name) const;
  std::vector<std::string> command_names() const;

  CLI::App app;
  std::map<std::string, action> actions;
};

/// With their dashes.
std::vector<std::string> option_names(const CLI::App& command);

} // namespace troupe::core::cli
