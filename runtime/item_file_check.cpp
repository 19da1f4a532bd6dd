#include "runtime/item_file_check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "actors/steps/item_file.hpp"

namespace troupe::core {
namespace {

/// Whether the step, or one inside it, may write a file on the host.
bool may_write_host_files(const step& any, const run_plan& plan) {
  if (const auto found = plan.map.access.find(&any);
      found != plan.map.access.end()) {
    const auto at = found->second.placement_index;
    if (!found->second.served.empty() ||
        plan.map.placements[at].is_in_place() ||
        plan.placements[at].spec.settings.keeps_its_workdir())
      return true;
  }
  const auto* together = fan_out_of(any);
  return any.policy.output_file.has_value() ||
         (together != nullptr && !together->results.empty()) ||
         plan.map.delegations.contains(&any) ||
         std::holds_alternative<steps::function>(any.kind) ||
         std::holds_alternative<steps::custom>(any.kind) ||
         std::ranges::any_of(children_of(any), [&](const step* child) {
           return may_write_host_files(*child, plan);
         });
}

} // namespace

diagnostics check_later_item_files(const run_plan& plan) {
  diagnostics problems;
  const auto* list = std::get_if<steps::sequence>(&plan.flow->body->kind);
  if (list == nullptr || plan.options.resumed || plan.agents.empty())
    return problems;
  for (std::size_t at = 1; at < list->steps.size() &&
                           !may_write_host_files(*list->steps[at - 1], plan);
       ++at) {
    const auto& next = *list->steps[at];
    const auto* loop = std::get_if<steps::loop>(&next.kind);
    if (loop == nullptr || loop->from != item_source::source::jsonl ||
        next.policy.only_if || next.policy.skip_on_failure ||
        next.policy.on_error)
      continue;
    const std::string name{loop->named.written()};
    const auto file = plan.options.launch_directory / name;
    std::error_code ignored;
    if (!std::filesystem::is_regular_file(file, ignored))
      continue;
    if (const auto items =
            read_item_file(*loop, file, [](const std::string&) {});
        !items)
      problems.push_back(
          {next.where, fmt::format("cannot loop over {}: {}", name,
                                   items.error().message)});
  }
  return problems;
}

} // namespace troupe::core
