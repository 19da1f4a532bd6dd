#include "cli/sandbox_only_flow.hpp"

namespace troupe::core::cli {

bool names_a_place(const arguments& given) {
  const auto& loading = given.loading;
  return !given.files.empty() || loading.run_on || loading.project ||
         !loading.fallback.run_on.provider.name.empty();
}

config::loaded load_for_its_sandbox(arguments& given) {
  auto& loading = given.loading;
  loading.needs_no_steps = true;
  if (!given.files.empty())
    return config::load_flow(given.files.front(), loading);
  diagnostics none;
  const auto* name = "the options";
  loading.files->add(name,
                     config::parse_yaml({name, "steps: [run: ':']"}, none));
  return config::load_flow(name, loading);
}

} // namespace troupe::core::cli
