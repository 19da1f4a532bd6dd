#include "runtime/item_file_check.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "actors/steps/item_file.hpp"

namespace troupe::core {
namespace {

/// Whether the step, or one inside it, may write a file on the host.
bool may_write_host_files(const step& any) {
  const auto* together = fan_out_of(any);
  const auto children = children_of(any);
  return any.policy.output_file.has_value() ||
         (together != nullptr && !together->results.empty()) ||
         std::holds_alternative<steps::function>(any.kind) ||
         std::holds_alternative<steps::custom>(any.kind) ||
         std::any_of(children.begin(), children.end(), [](const step* child) {
           return may_write_host_files(*child);
         });
}

} // namespace

diagnostics check_later_item_files(const run_plan& plan) {
  diagnostics problems;
  const auto* list = std::get_if<steps::sequence>(&plan.flow->body->kind);
  if (list == nullptr || plan.options.resumed || plan.agents.empty())
    return problems;
  for (const auto& place : plan.map.placements)
    if (place.is_in_place())
      return problems;
  for (const auto& placed : plan.placements)
    if (!placed.spec.settings.workdir.empty())
      return problems;
  for (std::size_t at = 1;
       at < list->steps.size() && !may_write_host_files(*list->steps[at - 1]);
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
