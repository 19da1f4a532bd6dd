#include "flows/validate.hpp"

#include <set>

#include <fmt/format.h>

#include "flows/sites.hpp"
#include "flows/suggest.hpp"

namespace troupe {
namespace {

class step_checker {
public:
  step_checker(const catalogue& names, diagnostics& problems)
      : names_(names), problems_(problems) {}

  void check(const step& next) {
    if (const auto* asked = std::get_if<steps::ask>(&next.kind))
      check(*asked);
    if (const auto* used = std::get_if<steps::use_tool>(&next.kind))
      check_arguments(*used);
    // A branch cannot be shown its sibling, which runs at the same time.
    const bool at_once = std::holds_alternative<steps::parallel>(next.kind);
    const auto before = in_order_.size();
    std::vector<std::string> joined;
    for (const auto* child : children_of(next)) {
      check(*child);
      for (; at_once && in_order_.size() > before; in_order_.pop_back())
        joined.push_back(earlier_.extract(in_order_.back()).value());
    }
    // Nothing of an item outlives it.
    if (std::holds_alternative<steps::loop>(next.kind))
      for (; in_order_.size() > before; in_order_.pop_back())
        earlier_.erase(in_order_.back());
    joined.push_back(next.name);
    for (auto& name : joined)
      if (!name.empty() && earlier_.insert(name).second)
        in_order_.push_back(std::move(name));
  }

private:
  void check(const steps::ask& asked) {
    for (const auto* listed : {&asked.who->tools, &asked.extra_tools})
      for (const auto& each : *listed)
        check_tool(each);
    if (const auto& allowed = asked.who->workspace_tools)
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

  const tool* check_tool(const reference& named) {
    const auto* found = find_tool(names_, named.name);
    if (found == nullptr)
      problems_.push_back({named.where,
                           fmt::format("no tool is named '{}'", named.name),
                           suggest(named.name, tool_names(names_))});
    return found;
  }

  void check_arguments(const steps::use_tool& used) {
    const auto* found = check_tool(used.tool);
    if (found == nullptr)
      return;
    const auto& schema = found->spec().parameters;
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

  const catalogue& names_;
  diagnostics& problems_;
  std::set<std::string> earlier_;
  std::vector<std::string> in_order_;
};

} // namespace

diagnostics validate(const flow& whole, const catalogue& names) {
  diagnostics problems;
  const auto map = map_sites(whole, names);
  for (const auto& used : map.sites)
    validate(*used.asked, names, problems);
  for (const auto& [next, access] : map.access)
    if (const auto* used = std::get_if<steps::use_tool>(&next->kind);
        used && access.tools.front() &&
        !map.sites[access.site].can_serve(*access.tools.front()))
      problems.push_back(
          {used->tool.where,
           used->tool.name + " needs a sandbox with a 'project'"});
  step_checker{names, problems}.check(*whole.body);
  try {
    bindings defined;
    open_flow(
        whole, {}, nullptr, [](const std::string&) {}, defined);
  } catch (const std::length_error& too_long) {
    problems.push_back({whole.where, too_long.what()});
  }
  return problems;
}

} // namespace troupe
