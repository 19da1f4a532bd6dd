#include "flows/validate.hpp"

#include <set>

#include <fmt/format.h>

#include "flows/placement_map.hpp"
#include "flows/suggest.hpp"

namespace troupe::core {
namespace {

class step_checker {
public:
  step_checker(const catalogue& catalogue, const placement_map& map,
               diagnostics& problems)
      : catalogue_(catalogue), map_(map), problems_(problems) {}

  void check(const step& next) {
    if (const auto* asked = std::get_if<steps::ask>(&next.kind))
      check(*asked);
    if (const auto* used = std::get_if<steps::use_tool>(&next.kind))
      for (const auto* found : map_.access.at(&next).tools)
        check_arguments(*used, *found);
    // A branch cannot be shown its sibling, which runs at the same time.
    const bool at_once = std::holds_alternative<steps::parallel>(next.kind);
    const auto before = in_order_.size();
    std::vector<std::string> joined;
    for (const auto* child : children_of(next)) {
      at_once ? check_branch(*child) : check(*child);
      for (; at_once && in_order_.size() > before; in_order_.pop_back())
        joined.push_back(earlier_.extract(in_order_.back()).value());
    }
    // The outputs of a loop's body are not visible after the loop.
    if (std::holds_alternative<steps::loop>(next.kind))
      for (; in_order_.size() > before; in_order_.pop_back())
        earlier_.erase(in_order_.back());
    joined.push_back(next.name);
    for (auto& name : joined)
      if (!name.empty() && earlier_.insert(name).second)
        in_order_.push_back(std::move(name));
  }

private:
  /// The branches that a branch depends on count as earlier steps.
  void check_branch(const step& branch) {
    std::vector<std::string> lent;
    for (const auto& sibling : branch.depends_on)
      if (earlier_.insert(sibling.name).second)
        lent.push_back(sibling.name);
    check(branch);
    for (const auto& name : lent)
      earlier_.erase(name);
  }

  void check(const steps::ask& asked) {
    validate_hosted(*asked.agent, catalogue_.loop_service, problems_);
    if (const auto& allowed = asked.agent->workspace_tools)
      for (const auto& each : *allowed)
        check_tool(each);
    if (!asked.context)
      return;
    for (const auto& shown : *asked.context)
      if (!earlier_.contains(shown.name))
        problems_.push_back(
            {shown.where,
             fmt::format("no earlier step is named '{}'", shown.name),
             problems_.size() < 100 ? suggest(shown.name, in_order_) : ""});
  }

  void check_tool(const reference& named) {
    if (find_tool(catalogue_, named.name) == nullptr)
      problems_.push_back(
          unknown_tool(named.name, named.where, tool_names(catalogue_)));
  }

  void check_arguments(const steps::use_tool& used, const tool& found) {
    const auto& schema = found.spec().parameters;
    std::vector<std::string> known;
    for (const auto& parameter : field(schema, "properties").items())
      known.push_back(parameter.key());
    for (const auto& given : used.arguments->items())
      if (field(field(schema, "properties"), given.key()).is_null())
        problems_.push_back({used.tool.where,
                             fmt::format("{} has no argument '{}'",
                                         used.tool.name, given.key()),
                             suggest(given.key(), known)});
    for (const auto& needed : field(schema, "required"))
      if (field(*used.arguments, to_text(needed)).is_null())
        problems_.push_back(
            {used.tool.where, fmt::format("{} needs '{}' under 'args'",
                                          used.tool.name, to_text(needed))});
  }

  const catalogue& catalogue_;
  const placement_map& map_;
  diagnostics& problems_;
  std::set<std::string> earlier_;
  std::vector<std::string> in_order_;
};

} // namespace

diagnostics validate(const flow& flow, const catalogue& catalogue) {
  const auto map = map_placements(flow, catalogue);
  auto problems = map.problems;
  for (const auto& used : map.placements)
    validate(*used.asked, catalogue, problems);
  step_checker checker{catalogue, map, problems};
  checker.check(*flow.body);
  for (const auto& delegated : map.delegate_steps)
    checker.check(*delegated);
  try {
    bindings defined;
    open_flow(
        flow, {}, nullptr, [](const std::string&) {}, defined);
  } catch (const std::length_error& too_long) {
    problems.push_back({flow.where, too_long.what()});
  }
  return problems;
}

} // namespace troupe::core
