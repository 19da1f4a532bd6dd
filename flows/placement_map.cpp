#include "flows/placement_map.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "flows/delegation.hpp"
#include "flows/request_digest.hpp"
#include "flows/suggest.hpp"

namespace troupe::core {
namespace {

bool lists(const std::vector<reference>& tools, const tool& wanted) {
  return std::any_of(tools.begin(), tools.end(), [&](const reference& listed) {
    return listed.name == wanted.spec().name;
  });
}

class placement_mapper {
public:
  explicit placement_mapper(const catalogue& catalogue)
      : catalogue_(catalogue) {}

  std::size_t placement_of(const placement_request& asked,
                           std::string_view owner) {
    const auto [known, added] = indexes_.emplace(&asked, map.placements.size());
    if (added) {
      std::string name{owner.substr(0, 40)};
      std::replace_if(
          name.begin(), name.end(),
          [](unsigned char next) {
            return next >= 0x80 || !std::isalnum(next);
          },
          '_');
      if (!map.placements.empty())
        name = fmt::format("{}-{}", map.placements.size(), name);
      map.placements.emplace_back(asked, catalogue_, std::move(name));
    }
    return known->second;
  }

  void visit(const step& next, std::size_t shared, const bound_tools* bound) {
    map.steps.push_back(&next);
    if (has_private_workspaces(next)) {
      place_fork(next, shared);
    } else if (const auto* custom = std::get_if<steps::custom>(&next.kind)) {
      auto& access = map.access[&next] = {shared};
      for (const auto& offered : catalogue_.tools)
        if (custom->tools
                ? std::ranges::count(*custom->tools, offered->spec().name) > 0
                : map.placements[shared].offers(*offered))
          access.tools.push_back(offered.get());
    } else if (const auto* asked = std::get_if<steps::ask>(&next.kind)) {
      place_agent(next, *asked, shared, *bound);
    } else if (const auto* used = std::get_if<steps::use_tool>(&next.kind)) {
      place_call(next, used->tool, shared, *bound);
    } else if (const auto* loop = std::get_if<steps::loop>(&next.kind);
               std::holds_alternative<steps::run>(next.kind) ||
               (loop != nullptr && loop->from == steps::loop::source::glob)) {
      map.access[&next] = {shared};
      need_a_sandbox(shared, next.where, "this step");
    } else if (const auto* included = std::get_if<steps::include>(&next.kind)) {
      // An included file that asks for a sandbox never runs on the host.
      const auto& inner = *included->inner;
      if (!map.placements[shared].is_chosen() &&
          placement{inner.run_on, catalogue_}.is_chosen())
        shared = placement_of(inner.run_on, inner.name);
      bound = &inner.tools;
    }
    visit_children(next, shared, bound);
  }

  /// A step's branches come before its judges and handlers, which run outside
  /// the branches' sandboxes.
  void visit_children(const step& next, std::size_t shared,
                      const bound_tools* bound) {
    const auto* listed = std::get_if<steps::parallel>(&next.kind);
    const auto forked = map.branch_placements.find(&next);
    const auto inner =
        forked == map.branch_placements.end() ? shared : forked->second;
    const bool repeats = std::holds_alternative<steps::loop>(next.kind) ||
                         std::holds_alternative<steps::repeat>(next.kind);
    const bool was_repeated =
        std::exchange(is_repeated_, is_repeated_ || repeats);
    const std::size_t branches =
        listed != nullptr ? listed->branches.size() : 1;
    for (std::size_t seen = 0; const auto* child : children_of(next))
      visit(*child, seen++ < branches ? inner : shared, bound);
    is_repeated_ = was_repeated;
  }

  /// Visits the steps of delegates, which may have delegates of their own. They
  /// wait in a list, since a chain of agents may be long or circular.
  void visit_delegates() {
    while (!unvisited_.empty()) {
      const auto [next, shared, bound] = unvisited_.back();
      unvisited_.pop_back();
      visit(*next, shared, bound);
    }
  }

  placement_map map;

private:
  using placed_agent = std::pair<const agent*, std::size_t>;

  /// Returns null if no workspace tool has the name, or if a bound tool keeps
  /// it.
  const tool* workspace_tool(std::string_view name,
                             const bound_tools& bound) const {
    const auto* found = find_tool(catalogue_, name);
    return found != nullptr && found->spec().yields_its_name &&
                   find_binding(bound, name) != nullptr
               ? nullptr
               : found;
  }

  template <class Digested>
  void remember_digest(const Digested& once) {
    if (!map.digests.contains(&once))
      map.digests.emplace(&once, digest_of(once));
  }

  /// A delegate takes its caller's placement as the shared one.
  void place_delegates(const step& caller, const steps::ask& asked,
                       std::size_t at, const bound_tools& bound) {
    auto& known = delegates_[{asked.agent.get(), at}];
    if (!known) {
      const auto chosen = delegates_of(asked, map.problems);
      if (chosen.empty())
        return;
      delegates made{delegate_tool(chosen)};
      // A bound tool keeps the name.
      if (find_binding(bound, made.tool.name) != nullptr)
        made.tool.name += "_task";
      for (const auto& who : chosen) {
        auto& asking = delegate_steps_[{who.get(), at}];
        if (asking == nullptr) {
          asking =
              map.delegate_steps.emplace_back(delegate_step(who, asked)).get();
          unvisited_.emplace_back(asking, at, &bound);
        }
        made.steps.push_back(asking);
      }
      known = std::make_shared<const delegates>(std::move(made));
      remember_digest(known->tool);
    }
    map.delegations.emplace(&caller, known);
  }

  void offer_workspace_tools(const steps::ask& asked, const placement& place,
                             const bound_tools& bound,
                             step_access& into) const {
    const auto& who = *asked.agent;
    const auto names_one = [&](const reference& named) {
      return workspace_tool(named.name, bound) != nullptr;
    };
    const bool is_narrowed = who.workspace_tools || place.asked->settings.tools;
    into.is_listed = is_narrowed || !who.tools.empty() ||
                     std::ranges::any_of(asked.extra_tools, names_one);
    for (const auto& offered : catalogue_.tools) {
      const auto& spec = offered->spec();
      const bool needs_listing =
          place.is_launch_directory() ||
          (spec.yields_its_name && into.is_listed && !is_narrowed);
      if (place.offers(*offered) &&
          (!spec.yields_its_name ||
           find_binding(bound, spec.name) == nullptr) &&
          (!who.workspace_tools || lists(*who.workspace_tools, *offered)) &&
          (!needs_listing || lists(who.tools, *offered) ||
           lists(asked.extra_tools, *offered)))
        into.tools.push_back(offered.get());
    }
  }

  void need_a_sandbox(std::size_t at, const location& where,
                      std::string_view user) {
    if (map.placements[at].asked->is_left_to_service)
      lack_a_sandbox(where, user);
  }

  void lack_a_sandbox(const location& where, std::string_view user) {
    map.problems.push_back(
        {where,
         fmt::format("{} needs a sandbox, and {} hosts only an agent's loop",
                     user, catalogue_.loop_service.name),
         "name one under 'tools_run_on'"});
  }

  void place_fork(const step& next, std::size_t shared) {
    const auto& together = *fan_out_of(next);
    const auto* key =
        together.sandbox ? "'sandbox' on a step" : "'workspace: private'";
    const auto inner =
        together.sandbox ? placement_of(*together.sandbox, "items") : shared;
    auto& place = map.placements[inner];
    (together.sandbox ? place.is_per_item : place.is_forked) = true;
    map.access[&next] = {shared};
    map.branch_placements[&next] = inner;
    if (together.merge != steps::merge_mode::all)
      map.steps_with_patches += is_repeated_ ? 2 : 1;
    need_a_sandbox(shared, next.where, key);
    if (place.has(ability::joins_a_server))
      map.problems.push_back(
          {next.where,
           fmt::format("{} needs more sandboxes, and a server has only one",
                       key),
           "remove it, or run on a provider of your own"});
  }

  void place_agent(const step& next, const steps::ask& asked,
                   std::size_t shared, const bound_tools& bound) {
    const auto& who = *asked.agent;
    const auto& own = who.compute.provider.name;
    const bool has_a_placement =
        own != no_provider && !who.has_service_tools &&
        !(own.empty() && map.placements[shared].asked->is_left_to_service);
    step_access access{own.empty() || !has_a_placement
                           ? shared
                           : placement_of(who.compute, who.id)};
    const auto& place = map.placements[access.placement_index];
    const bool attaches = has_a_placement && place.mode() != tool_mode::off;
    access.reserves_names = attaches && !place.is_launch_directory();
    if (attaches)
      offer_workspace_tools(asked, place, bound, access);
    for (const auto* listed : {&who.tools, &asked.extra_tools})
      for (const auto& named : *listed)
        if (const auto* found = find_binding(bound, named.name);
            who.has_service_tools && found != nullptr && found->command)
          lack_a_sandbox(named.where, fmt::format("'{}'", named.name));
        else if (workspace_tool(named.name, bound) == nullptr ||
                 (!attaches && find_binding(bound, named.name) != nullptr))
          add_bound(named, bound, has_a_placement, severity::warning, access);
    remember_digest(who);
    for (const auto* offered : access.tools)
      remember_digest(offered->spec());
    if (asked.team)
      place_delegates(next, asked, access.placement_index, bound);
    if (!access.tools.empty() || !access.served.empty() ||
        who.thinks_in_its_sandbox)
      map.access[&next] = std::move(access);
  }

  void place_call(const step& next, const reference& named, std::size_t shared,
                  const bound_tools& bound) {
    auto& access = map.access[&next] = {shared};
    const auto& place = map.placements[shared];
    const auto* found = workspace_tool(named.name, bound);
    if (found == nullptr || (place.mode() == tool_mode::off &&
                             find_binding(bound, named.name) != nullptr)) {
      add_bound(named, bound, true, severity::error, access);
    } else {
      access.tools = {found};
      if (!place.can_serve(*found))
        map.problems.push_back(
            {named.where, named.name + " needs a sandbox with a 'project'"});
    }
    if (!access.tools.empty())
      need_a_sandbox(shared, named.where, fmt::format("'{}'", named.name));
  }

  void add_bound(const reference& named, const bound_tools& bound,
                 bool has_a_placement, severity if_withheld,
                 step_access& into) {
    const auto* found = find_binding(bound, named.name);
    const auto add = [](auto& all, const auto* more) {
      if (std::find(all.begin(), all.end(), more) == all.end())
        all.push_back(more);
    };
    if (found == nullptr) {
      auto known = tool_names(catalogue_);
      for (const auto& each : bound)
        known.push_back(each->name);
      map.problems.push_back(unknown_tool(named.name, named.where, known));
    } else if (found->touches_host &&
               map.placements[into.placement_index].mode() ==
                   tool_mode::sandbox) {
      map.problems.push_back(
          {named.where,
           fmt::format("'{}' touches the host, so it is withheld", named.name),
           "'sandbox: {mode: local_dev}' allows it", if_withheld});
    } else if (!found->command) {
      add(into.served, found);
    } else if (has_a_placement) {
      add(into.tools, found->command.get());
      if (!found->secrets.written.empty())
        add(map.tool_secrets, &found->secrets);
    } else {
      map.problems.push_back(
          {named.where,
           fmt::format("'{}' is withheld: it is a command, and the agent has "
                       "'compute: none'",
                       named.name),
           "", if_withheld});
    }
  }

  const catalogue& catalogue_;
  bool is_repeated_ = false; ///< The step in hand is inside a loop or a repeat.
  std::unordered_map<const placement_request*, std::size_t> indexes_;
  std::map<placed_agent, std::shared_ptr<const delegates>> delegates_;
  std::map<placed_agent, const step*> delegate_steps_;
  std::vector<std::tuple<const step*, std::size_t, const bound_tools*>>
      unvisited_;
};

} // namespace

placement_map map_placements(const flow& flow, const catalogue& catalogue) {
  placement_mapper mapper{catalogue};
  mapper.visit(*flow.body, mapper.placement_of(flow.run_on, "shared"),
               &flow.tools);
  mapper.visit_delegates();
  return std::move(mapper.map);
}

} // namespace troupe::core
