// `troupe ps`: lists the sandboxes that exist.

#include "cli/list_output.hpp"
#include "cli/sandbox_inventory.hpp"

namespace troupe::core::cli {

int ps(arguments& given, const environment& host) {
  auto list = value::array();
  std::vector<table_row> rows{{"ID", "STATE", "CREATED", "OWNER", "WHERE"}};
  for (const auto& found : find_sandboxes(host)) {
    const auto& terms = found.terms;
    list.push_back({{"id", terms.sandbox},
                    {"state", to_string(found.is)},
                    {"run", terms.run},
                    {"provider", terms.provider},
                    {"created", terms.created},
                    {"pid", terms.owner}});
    rows.push_back(
        {terms.sandbox, std::string{to_string(found.is)},
         local_time(terms.created),
         found.is == found_lease::standing::live ? std::to_string(terms.owner)
         : found.is == found_lease::standing::elsewhere ? terms.machine
                                                        : "-",
         found.problem.empty() ? terms.description : found.problem});
  }
  return print_list(given, list, rows, "There are no sandboxes.\n");
}

} // namespace troupe::core::cli
