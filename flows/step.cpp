#include "flows/step.hpp"

#include "flows/flow.hpp"
#include "messages/values/overloaded.hpp"

namespace troupe::core {

std::string_view kind_of(const step& any) {
  return std::visit([](const auto& kind) { return kind.key; }, any.kind);
}

const steps::fan_out* fan_out_of(const step& any) {
  if (const auto* branches = std::get_if<steps::parallel>(&any.kind))
    return &branches->together;
  const auto* items = std::get_if<steps::loop>(&any.kind);
  return items != nullptr ? &items->together : nullptr;
}

bool has_private_workspaces(const step& any) {
  const auto* together = fan_out_of(any);
  return together != nullptr && together->is_private;
}

std::vector<const step*> children_of(const step& any) {
  std::vector<const step*> children;
  const auto add = [&](const step_ptr& child) {
    if (child)
      children.push_back(child.get());
  };
  std::visit(overloaded{
                 [&](const steps::sequence& kind) {
                   for (const auto& child : kind.steps)
                     add(child);
                 },
                 [&](const steps::parallel& kind) {
                   for (const auto& child : kind.branches)
                     add(child);
                 },
                 [&](const steps::loop& kind) { add(kind.body); },
                 [&](const steps::route& kind) {
                   for (const auto& route : kind.routes)
                     add(route.second);
                   add(kind.otherwise);
                 },
                 [&](const steps::repeat& kind) {
                   add(kind.body);
                   add(kind.until_run);
                 },
                 [&](const steps::when& kind) {
                   add(kind.then);
                   add(kind.otherwise);
                 },
                 [&](const steps::include& kind) { add(kind.inner->body); },
                 [](const auto&) {},
             },
             any.kind);
  add(any.policy.guardrail);
  add(any.policy.reviewer);
  add(any.policy.on_error);
  add(any.policy.finally);
  return children;
}

} // namespace troupe::core
