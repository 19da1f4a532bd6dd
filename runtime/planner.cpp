#include "actors/base/run_plan.hpp"

#include <fmt/format.h>

#include "actors/model_gate/budget.hpp"
#include "flows/host_references.hpp"
#include "flows/validate.hpp"
#include "providers/state/runs.hpp"

namespace troupe::core {
namespace {

class no_events final : public event_sink {
  void publish(event) override {}
  bool lagging() const override { return false; }
  void when_caught_up(std::function<void()> then) override { then(); }
  void when_stored(std::function<void()> then) override { then(); }
};

class resolver {
public:
  resolver(run_plan& plan, const services& outside)
      : plan_(plan), outside_(outside) {}

  void add_site(const site& place) {
    const auto& run = plan_.options.id;
    const auto& state = plan_.options.state_directory;
    sandbox_spec spec{
        .name = fmt::format("troupe-{}-{}", run, place.name),
        .folder = run_folder(
            state, plan_.sites.empty() ? run : run + "-" + place.name),
        .artifacts = plan_.options.launch_directory / "artifacts",
        .settings = place.asked->settings,
        .run = run,
        .provider = place.provider(),
        .leases = leases_folder(state),
        .resumable = plan_.options.journaled && plan_.options.keeps_workspaces,
        .disposable = !plan_.options.keeps_workspaces,
        .may_fork = place.is_forked};
    if (state.empty()) {
      const std::filesystem::path temporary =
          outside_.host_variable("TMPDIR").value_or("");
      spec.folder = (temporary.is_absolute() ? temporary : "/tmp") / spec.name;
      spec.leases.clear();
    }
    auto& settings = spec.settings;
    if (place.is_in_place() && settings.project.empty())
      settings.project = plan_.options.launch_directory;
    for (auto* path : {&settings.project, &settings.seed_from,
                       &settings.ssh_config, &settings.certificates})
      if (!path->empty())
        *path = plan_.options.launch_directory / *path;
    settings.guards_paths = settings.guards_paths.value_or(
        find_provider(*plan_.names, place.provider())->guards_paths);
    const auto written = place.asked->written.find("env");
    for (auto& variable : spec.settings.env)
      fill(variable.second, written == place.asked->written.end()
                                ? location{}
                                : written->second);
    const auto& own = place.asked->own;
    auto provider = own.make ? outside_.adapt(own.make)
                             : outside_.provider(place.provider());
    if (const auto& past = plan_.options.resumed;
        past && past->sandboxes.contains(spec.name))
      spec.earlier = past->sandboxes.at(spec.name);
    if (const auto can = provider->can_provision(spec); !can)
      complain({}, can.error().message);
    auto& made = plan_.sites.emplace_back(
        site_plan{std::move(provider), std::move(spec)});
    if (!place.is_forked)
      return;
    made.provider_of_branches =
        place.is_in_place() ? outside_.provider(place.provider_of_branches())
                            : made.provider;
    if (plan_.options.resumed)
      check_branches(made, *plan_.options.resumed);
  }

  /// A branch that has made all of its calls would not find this out itself.
  void check_branches(const site_plan& forked, const past_run& past) {
    const auto start =
        fmt::format("{}{}", forked.spec.name, site_plan::fork_mark);
    const auto is_abandoned = [&](const auto& known) {
      return known.first.starts_with(start) &&
             known.second == earlier_sandbox::abandoned;
    };
    if (std::ranges::any_of(past.sandboxes, is_abandoned))
      if (const auto can = forked.provider_of_branches->can_provision(
              {.earlier = earlier_sandbox::abandoned,
               .origin = branch_origin{}});
          !can)
        complain({}, can.error().message);
  }

  void add_server(const bound_tool& bound) {
    if (plan_.servers.contains(bound.server_key()))
      return;
    if (bound.own)
      return void(plan_.servers[bound.server_key()] =
                      bound.own(*plan_.machine));
    auto settings = *bound.server;
    settings.directory = plan_.options.launch_directory / settings.directory;
    fill(settings.url, bound.where);
    for (auto& word : settings.command)
      fill(word, bound.where);
    for (auto* pairs : {&settings.env, &settings.headers})
      for (auto& each : *pairs)
        fill(each.second, bound.where);
    plan_.servers[bound.server_key()] =
        outside_.server_for(std::move(settings));
  }

  void count_what_was_spent(const past_run& past) {
    for (const auto& [id, used] : past.usage_by_agent) {
      plan_.meters[id].add(used.tokens, used.calls);
      charge(*plan_.budget, used.tokens);
    }
  }

  void add_agent(const agent& who) {
    const auto [entry, is_new] = plan_.agents.try_emplace(&who);
    if (!is_new)
      return;
    auto& planned = entry->second;
    planned.meter = &plan_.meters[who.id];
    planned.model_name = "replayed";
    auto choice = who.llm;
    if (plan_.options.replayed || !fill(choice.base_url, who.llm_where) ||
        !fill(choice.api_key, who.llm_where))
      return;
    auto thinker = who.run_on.name.empty() ? outside_.model_for(choice)
                                           : hosted_model(who);
    if (!thinker)
      return complain(who.llm_where, thinker.error().message);
    planned.thinker = std::move(*thinker);
    planned.model_name = planned.thinker->name();
    if (who.max_rpm)
      planned.paced_by = std::make_shared<pace>(pace{*who.max_rpm});
  }

  diagnostics problems;

private:
  result<std::shared_ptr<model>> hosted_model(const agent& who) {
    if (!plan_.loops) {
      const auto& state = plan_.options.state_directory;
      auto made = outside_.loops_for(
          {.name = fmt::format("troupe-{}-{}", plan_.options.id, loop_host),
           .run = plan_.options.id,
           .provider = std::string{loop_host},
           .leases = state.empty() ? state : leases_folder(state)});
      if (!made)
        return fail(made.error());
      plan_.loops = std::move(*made);
    }
    service_toolset own;
    if (who.workspace_tools) {
      own.narrowed_to.emplace();
      for (const auto& allowed : *who.workspace_tools)
        own.narrowed_to->push_back(allowed.name);
    }
    return plan_.loops->model_for(
        who.llm, who.has_service_tools ? std::optional{own} : std::nullopt);
  }

  bool fill(std::string& text, const location& where) {
    auto filled = fill_host_references(text, outside_.host_variable);
    if (filled)
      text = std::move(*filled);
    else
      complain(where, filled.error().message);
    return filled.has_value();
  }

  /// One missing key is one problem, however many agents miss it.
  void complain(const location& where, const std::string& what) {
    if (std::none_of(problems.begin(), problems.end(),
                     [&](const auto& known) { return known.what == what; }))
      problems.push_back({where, what});
  }

  run_plan& plan_;
  const services& outside_;
};

} // namespace

tl::expected<std::shared_ptr<run_plan>, diagnostics>
plan_run(std::shared_ptr<const flow> whole, run_options options,
         const services& outside) {
  const auto& names = options.names ? *options.names : outside.names;
  if (auto problems = validate(*whole, names); has_errors(problems))
    return tl::unexpected{std::move(problems)};
  auto plan = std::make_shared<run_plan>();
  plan->names = &names;
  plan->budget->limit = options.max_tokens_total;
  plan->map = map_sites(*whole, names);
  plan->whole = std::move(whole);
  plan->options = std::move(options);
  plan->machine = outside.machine;
  if (!plan->options.events)
    plan->options.events = std::make_shared<no_events>();

  resolver parts{*plan, outside};
  for (const auto& place : plan->map.sites)
    parts.add_site(place);
  for (const auto* next : plan->map.steps)
    if (const auto* asked = std::get_if<steps::ask>(&next->kind))
      parts.add_agent(*asked->who);
  for (const auto& reach : plan->map.access)
    for (const auto* served : reach.second.served)
      parts.add_server(*served);
  if (plan->options.resumed)
    parts.count_what_was_spent(*plan->options.resumed);
  if (!parts.problems.empty())
    return tl::unexpected{std::move(parts.problems)};
  return plan;
}

} // namespace troupe::core
