// `troupe schema`: prints the JSON Schema of workflow files.

#include "config/schema.hpp"

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "providers/builtin.hpp"

namespace troupe::core::cli {

int schema(arguments&, const environment&) {
  const auto text = config::workflow_schema(builtin_catalogue()).dump(2) + "\n";
  return print_result(text) ? exit_succeeded : exit_failed;
}

} // namespace troupe::core::cli
