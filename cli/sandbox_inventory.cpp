#include "cli/sandbox_inventory.hpp"

#include <fmt/format.h>

#include "cli/commands.hpp"
#include "cli/terminal.hpp"
#include "providers/inventory.hpp"

namespace troupe::core::cli {

std::vector<found_lease> find_sandboxes(const environment& host) {
  auto taken = take_inventory(config::state_directory(host) / "leases", host);
  for (const auto& warning : taken.warnings)
    print_problems({{.what = warning, .level = severity::warning}});
  return std::move(taken.sandboxes);
}

void print_removed(const char* verb, const found_lease& gone) {
  print_result(fmt::format("{} {}\n", verb, gone.terms.sandbox));
  if (gone.terms.foreign && gone.is != found_lease::standing::live)
    print_problems({{.what = fmt::format(
                         "only the lease of {} is gone: troupe cannot remove a "
                         "sandbox of the provider '{}'",
                         gone.terms.sandbox, gone.terms.provider),
                     .level = severity::warning}});
}

} // namespace troupe::core::cli
