// `troupe schema`: prints the JSON Schema of workflow files.

#include "cli/commands.hpp"
#include "cli/terminal.hpp"

namespace troupe::core::cli {

int schema(arguments&, const environment&) {
  constexpr std::string_view text =
#include "workflow.schema.json.inc"
      ;
  return print_result(text) ? exit_succeeded : exit_failed;
}

} // namespace troupe::core::cli
