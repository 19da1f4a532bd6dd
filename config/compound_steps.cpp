// Reads `route`, `if`, `approve` and the lowering's `sequence`.

#include "config/loading.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {

std::optional<condition> read_condition(file_scope& file, fields& keys,
                                        const key& wanted) {
  const auto* found = keys.peek(wanted);
  const auto written = keys.text(wanted);
  if (const auto* function = attachment<native>(found))
    return condition{*function};
  if (!written || trim(*written).empty())
    return std::nullopt;
  condition test{*written};
  if (auto likely_mistake = test.likely_mistake(); !likely_mistake.empty())
    file.report.warn(found->content->where,
                     "this condition may not mean what it says",
                     std::move(likely_mistake));
  return test;
}

void read_sequence(file_scope& file, fields& keys, step& into) {
  into.kind =
      steps::sequence{read_steps(file, keys.take(keys_of::rounds<>["steps"]))};
}

void read_route(file_scope& file, fields& keys, step& into) {
  const auto* written = keys.take(keys_of::step<>["route"]);
  if (written->entries.empty())
    file.report.error(written->where, "'route' must map labels to steps");
  steps::route route;
  if (const auto* chooser =
          keys.take_attached<native>(keys_of::attached<>["route_by"]))
    route.chooser = *chooser;
  for (const auto& [label, target] : written->entries) {
    auto taken = sequence_of(read_steps(file, target.get()));
    if (lowercase(trim(label->text)) == "default")
      route.otherwise = std::move(taken);
    else
      route.routes.emplace_back(label->text, std::move(taken));
  }
  into.kind = std::move(route);
}

void read_when(file_scope& file, fields& keys, step& into) {
  const auto* written = keys.take(keys_of::step<>["if"]);
  fields inner{written, "'if'", file.report};
  const auto* given = inner.peek(keys_of::if_else<>["condition"]);
  if (written->is_mapping() &&
      (given == nullptr ||
       (given->content->is_scalar() && trim(given->content->text).empty())))
    file.report.error(written->where, "'if' needs a 'condition'");
  const auto test =
      read_condition(file, inner, keys_of::if_else<>["condition"]);
  into.kind = steps::when{
      test.value_or(condition{}),
      sequence_of(read_steps(file, inner.take(keys_of::if_else<>["then"]))),
      sequence_of(read_steps(file, inner.take(keys_of::if_else<>["else"])))};
  keys_of::if_else<>.read(file.source(inner), into);
  // A misspelt `then` would otherwise do nothing, and succeed.
  inner.finish(severity::error);
}

void read_approve(file_scope& file, fields& keys, step& into) {
  const auto* written = keys.take(keys_of::step<>["approve"]);
  std::string description = "Go on?";
  if (written->is_scalar() && !written->boolean())
    description = written->text;
  fields inner{written->is_scalar() ? nullptr : written, "'approve'",
               file.report};
  description =
      inner.text(keys_of::approve<>["description"]).value_or(description);
  into.kind = steps::approve{file.parse(description),
                             inner.flag(keys_of::approve<>["auto_approve"])
                                 .value_or(written->boolean() == false)};
  keys_of::approve<>.read(file.source(inner), into);
  keys_of::approve<>.skip_unread(inner);
  inner.finish();
}

} // namespace troupe::core::config
