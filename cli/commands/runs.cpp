// `troupe runs`: lists the stored runs.

#include "cli/list_output.hpp"
#include "providers/state/run_list.hpp"

namespace troupe::core::cli {

int runs(arguments& given, const environment& host) {
  auto list = value::array();
  std::vector<table_row> rows{
      {"RUN", "STATUS", "STARTED", "TOKENS", "WORKFLOW"}};
  for (const auto& each : list_runs(config::state_directory(host))) {
    list.push_back({{"run", each.id},
                    {"status", each.status},
                    {"started", each.started},
                    {"name", each.name}});
    rows.push_back(
        {each.id, each.status, local_time(each.started),
         each.total_tokens > 0 ? std::to_string(each.total_tokens) : "-",
         each.name});
  }
  return print_list(given, list, rows, "There are no runs.\n");
}

} // namespace troupe::core::cli
