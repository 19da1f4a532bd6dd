#include "config/loading.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {

steps::fan_out read_fan_out(file_scope& file, fields& keys) {
  steps::fan_out together;
  const auto* workers = keys.peek({"max_workers"});
  if (workers && workers->content->text.find("{{") != std::string::npos)
    together.max_workers = file.parse(keys.text({"max_workers"}).value_or(""));
  else if (const auto fixed = keys.count({"max_workers"}))
    together.max_workers = text_template::literal(std::to_string(*fixed));
  together.finish_on_failure =
      keys.choice({"on_failure"}, {"finish"}).has_value();
  together.is_private =
      keys.choice({"workspace"}, {"shared", "private"}) == "private";
  keys.insist_on("workspace");
  return together;
}

std::optional<condition> read_condition(file_scope& file, fields& keys,
                                        key_names names) {
  const auto* found = keys.peek(names);
  const auto written = keys.text(names);
  if (const auto* function = attachment<native>(found))
    return condition{*function};
  if (!written || trim(*written).empty())
    return std::nullopt;
  condition test{*written};
  if (auto doubt = test.doubt(); !doubt.empty())
    file.report.warn(found->content->where,
                     "this condition may not mean what it says",
                     std::move(doubt));
  return test;
}

void read_sequence(file_scope& file, fields& keys, step& into) {
  keys.take({"sequence"});
  into.kind = steps::sequence{read_steps(file, keys.take({"steps"}))};
}

void read_parallel(file_scope& file, fields& keys, step& into) {
  const auto* branches = keys.take({"parallel"});
  if (!branches->is_list())
    file.report.error(branches->where, "'parallel' must be a list of steps");
  into.kind = steps::parallel{
      read_steps(file, branches->is_list() ? branches : nullptr),
      read_fan_out(file, keys)};
}

void read_route(file_scope& file, fields& keys, step& into) {
  const auto* written = keys.take({"route"});
  if (written->entries.empty())
    file.report.error(written->where, "'route' must map labels to steps");
  steps::route route;
  if (attachment<native>(keys.peek({"route_by"})) != nullptr)
    route.chooser = *attachment<native>(keys.take({"route_by"}));
  for (const auto& [label, target] : written->entries) {
    auto taken = in_order(read_steps(file, target.get()));
    if (lowercase(trim(label->text)) == "default")
      route.otherwise = std::move(taken);
    else
      route.routes.emplace_back(label->text, std::move(taken));
  }
  into.kind = std::move(route);
}

void read_when(file_scope& file, fields& keys, step& into) {
  const auto* written = keys.take({"if"});
  fields inner{written, "'if'", file.report};
  const auto* given = inner.peek({"condition"});
  if (written->is_mapping() &&
      (given == nullptr ||
       (given->content->is_scalar() && trim(given->content->text).empty())))
    file.report.error(written->where, "'if' needs a 'condition'");
  const auto test = read_condition(file, inner, {"condition"});
  into.kind = steps::when{test.value_or(condition{}),
                          in_order(read_steps(file, inner.take({"then"}))),
                          in_order(read_steps(file, inner.take({"else"})))};
  // A misspelt `then` would otherwise do nothing, and succeed.
  inner.finish(severity::error);
}

void read_approve(file_scope& file, fields& keys, step& into) {
  const auto* written = keys.take({"approve"});
  std::string description = "Go on?";
  if (written->is_scalar() && !written->boolean())
    description = written->text;
  fields inner{written->is_scalar() ? nullptr : written, "'approve'",
               file.report};
  description = inner.text({"description"}).value_or(description);
  into.kind = steps::approve{
      file.parse(description),
      inner.flag({"auto_approve"}).value_or(written->boolean() == false)};
  inner.accept({"risk_level"});
  inner.finish();
}

} // namespace troupe::core::config
