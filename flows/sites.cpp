#include "flows/sites.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace troupe {
namespace {

bool lists(const std::vector<reference>& tools, const tool& wanted) {
  return std::any_of(tools.begin(), tools.end(), [&](const reference& listed) {
    return listed.name == wanted.spec().name;
  });
}

class site_mapper {
public:
  explicit site_mapper(const catalogue& names) : names_(names) {}

  std::size_t site_of(const placement& asked, std::string_view owner) {
    const auto [known, added] = indexes_.emplace(&asked, map.sites.size());
    if (added) {
      std::string name{owner.substr(0, 40)};
      std::replace_if(
          name.begin(), name.end(),
          [](unsigned char next) {
            return next >= 0x80 || !std::isalnum(next);
          },
          '_');
      if (!map.sites.empty())
        name = fmt::format("{}-{}", map.sites.size(), name);
      map.sites.push_back({&asked, std::move(name)});
    }
    return known->second;
  }

  void visit(const step& next, std::size_t shared) {
    map.steps.push_back(&next);
    if (const auto* asked = std::get_if<steps::ask>(&next.kind)) {
      place_agent(next, *asked, shared);
    } else if (const auto* used = std::get_if<steps::use_tool>(&next.kind)) {
      map.access[&next] = {shared, {find_tool(names_, used->tool.name)}};
    } else if (const auto* included = std::get_if<steps::include>(&next.kind)) {
      // A file that asks for a sandbox never lands on the host.
      const auto& inner = *included->inner;
      if (map.sites[shared].is_launch_directory() &&
          !inner.run_on.provider.name.empty())
        shared = site_of(inner.run_on, inner.name);
    } else if (const auto* loop = std::get_if<steps::loop>(&next.kind);
               std::holds_alternative<steps::run>(next.kind) ||
               (loop != nullptr && loop->from == steps::loop::source::glob)) {
      map.access[&next] = {shared};
    }
    for (const auto* child : children_of(next))
      visit(*child, shared);
  }

  site_map map;

private:
  void place_agent(const step& next, const steps::ask& asked,
                   std::size_t shared) {
    const auto& who = *asked.who;
    const auto& own = who.compute.provider.name;
    if (own == no_provider)
      return;
    step_access access{own.empty() ? shared : site_of(who.compute, who.id)};
    const auto& place = map.sites[access.site];
    const auto& allowed = place.asked->settings.tools;
    for (const auto& offered : names_.tools)
      if (place.can_serve(*offered) &&
          (!allowed || std::count(allowed->begin(), allowed->end(),
                                  offered->spec().name) > 0) &&
          (!who.workspace_tools || lists(*who.workspace_tools, *offered)) &&
          (!place.is_launch_directory() || lists(who.tools, *offered) ||
           lists(asked.extra_tools, *offered)))
        access.tools.push_back(offered.get());
    if (!access.tools.empty())
      map.access[&next] = std::move(access);
  }

  const catalogue& names_;
  std::unordered_map<const placement*, std::size_t> indexes_;
};

} // namespace

site_map map_sites(const flow& whole, const catalogue& names) {
  site_mapper mapper{names};
  mapper.visit(*whole.body, mapper.site_of(whole.run_on, "shared"));
  return std::move(mapper.map);
}

const provider_traits* find_provider(const catalogue& names,
                                     std::string_view name) {
  for (const auto& known : names.providers)
    if (known.name == name)
      return &known;
  return nullptr;
}

const tool* find_tool(const catalogue& names, std::string_view name) {
  for (const auto& known : names.tools)
    if (known->spec().name == name)
      return known.get();
  return nullptr;
}

std::vector<std::string> tool_names(const catalogue& names) {
  std::vector<std::string> all;
  all.reserve(names.tools.size());
  for (const auto& known : names.tools)
    all.push_back(known->spec().name);
  return all;
}

} // namespace troupe
