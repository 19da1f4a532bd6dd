#include "runtime/planner.hpp"

#include <fmt/format.h>

#include "actors/model_gate/budget.hpp"
#include "flows/host_references.hpp"
#include "flows/sandbox_template.hpp"
#include "flows/validate.hpp"
#include "providers/journal/secrets.hpp"
#include "providers/state/runs.hpp"
#include "runtime/item_file_check.hpp"

namespace troupe::core {
namespace {

class no_events final : public event_sink {
  void publish(event) override {}
  bool lagging() const override { return false; }
  void when_caught_up(std::function<void()> then) override { then(); }
  void when_stored(std::function<void()> then) override { then(); }
};

/// Fills in a plan, and collects every problem on the way.
class resolver {
public:
  resolver(run_plan& plan, const services& services)
      : plan_(plan), services_(services) {}

  void add_placement(const placement& place) {
    const auto& run = plan_.options.id;
    const auto& state = plan_.options.state_directory;
    sandbox_spec spec{
        .name = fmt::format("troupe-{}-{}", run, place.name),
        .folder = run_folder(
            state, plan_.placements.empty() ? run : run + "-" + place.name),
        .artifacts = plan_.options.launch_directory / "artifacts",
        .settings = place.asked->settings,
        .run = run,
        .provider = place.provider(),
        .leases = leases_folder(state),
        .resumable = plan_.options.journaled && plan_.options.keeps_workspaces,
        .disposable = !plan_.options.keeps_workspaces,
        .may_fork = place.is_forked,
        .codec = plan_.options.codec};
    if (state.empty()) {
      const std::filesystem::path temporary =
          services_.host_variable("TMPDIR").value_or("");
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
    settings.guards_paths =
        settings.guards_paths.value_or(place.traits->defaults.guards_paths);
    const auto written = place.asked->written.find("env");
    for (auto& variable : spec.settings.env)
      expand(variable.second, written == place.asked->written.end()
                                  ? location{}
                                  : written->second);
    const auto declared = place.asked->written.find("secrets");
    for (auto& secret : settings.secrets)
      expand_secret(secret.first, secret.second,
                    declared == place.asked->written.end() ? location{}
                                                           : declared->second);
    const auto& own = place.asked->own;
    auto provider = own.make ? services_.adapt(own.make)
                             : services_.provider(place.provider());
    if (const auto& earlier = plan_.options.resumed;
        earlier && earlier->sandboxes.contains(spec.name))
      spec.earlier = earlier->sandboxes.at(spec.name);
    if (const auto& earlier = plan_.options.resumed;
        spec.resumable && !place.is_per_item && provider->needs_saves(settings))
      spec.calls_before = earlier && earlier->calls_sent.contains(spec.name)
                              ? earlier->calls_sent.at(spec.name).size()
                              : 0;
    if (const auto can = provider->can_provision(spec); !can)
      add_problem({}, can.error().message);
    if (std::error_code ignored;
        exists(plan_.options.copied_workspace, ignored)) {
      spec.copied_workspace = plan_.options.copied_workspace;
      spec.earlier = earlier_sandbox::saved;
    }
    auto& made = plan_.placements.emplace_back(
        placement_plan{std::move(provider), std::move(spec)});
    made.texts_with_holes = texts_with_holes(place.asked->settings);
    for (const auto& variable : place.asked->settings.env)
      std::ignore =
          fill_host_references(variable.second, [&](const std::string& name) {
            return std::optional{
                made.host_variables[name] =
                    services_.host_variable(name).value_or("")};
          });
    made.provider_of_branches =
        place.is_in_place() ? services_.provider(place.provider_of_branches())
                            : made.provider;
    if (plan_.options.resumed && (place.is_forked || place.is_per_item))
      find_lost_branches(made, *plan_.options.resumed);
  }

  /// This cannot be left to provisioning, which a branch that has made all of
  /// its calls would never reach.
  void find_lost_branches(const placement_plan& forked,
                          const replay_state& earlier) {
    const auto start = fmt::format("{}{}", forked.spec.name, fork_mark);
    for (const auto& [name, state] : earlier.sandboxes) {
      if (state != earlier_sandbox::abandoned || !name.starts_with(start))
        continue;
      // The rest of the name is the step's digest and the branch's number.
      const auto end_of_mark = name.find('-', start.size());
      const auto branch = name.substr(end_of_mark + 1);
      const std::filesystem::path fork =
          forked.spec.folder.native() +
          name.substr(forked.spec.name.size(),
                      end_of_mark - forked.spec.name.size());
      if (!forked.provider_of_branches->can_provision(
              {.folder = fork / branch.substr(0, branch.find('-')),
               .earlier = state,
               .origin = branch_origin{}}))
        plan_.lost_branches.insert(name);
    }
  }

  void add_secrets(const command_secrets& given) {
    for (const auto& [name, written] : given.written)
      if (const auto [entry, is_new] =
              plan_.secret_values.emplace(written, written);
          is_new)
        expand_secret(name, entry->second, given.where);
  }

  void add_server(const bound_tool& bound) {
    if (plan_.servers.contains(bound.server_key()))
      return;
    if (bound.own)
      return void(plan_.servers[bound.server_key()] =
                      bound.own(plan_.executor));
    auto settings = *bound.server;
    settings.directory = plan_.options.launch_directory / settings.directory;
    expand(settings.url, bound.where);
    for (auto& word : settings.command)
      expand(word, bound.where);
    for (auto* pairs : {&settings.env, &settings.headers})
      for (auto& each : *pairs)
        expand(each.second, bound.where);
    plan_.servers[bound.server_key()] =
        services_.server_for(std::move(settings));
  }

  void restore_usage(const replay_state& earlier) {
    for (const auto& [id, used] : earlier.usage_by_agent) {
      plan_.meters[id].add(used.tokens, used.calls);
      auto spent = used.tokens;
      // The price may have been given only since the run was last started.
      if (const auto price = prices_.find(id);
          spent.is_unpriced() && price != prices_.end())
        spent.cost =
            price->second.cost_of({spent.input + spent.estimated, spent.output,
                                   spent.cached, 0, spent.cache_written});
      charge(*plan_.budget, spent);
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
    if (plan_.options.replayed || !expand(choice.base_url, who.llm_where) ||
        !expand(choice.api_key, who.llm_where))
      return;
    for (auto& header : choice.headers)
      if (!expand(header.second, who.llm_where))
        return;
    auto model = who.run_on.name.empty() ? services_.model_for(choice)
                                         : hosted_model(who);
    if (!model)
      return add_problem(who.llm_where, model.error().message);
    planned.model = std::move(*model);
    planned.model_name = planned.model->name();
    if (const auto price = planned.model->price())
      prices_.emplace(who.id, *price);
    else if (plan_.options.max_cost)
      add_problem(who.llm_where,
                  fmt::format("--max-cost needs the price of the model '{}': "
                              "{}, in US dollars for a million tokens",
                              planned.model_name,
                              choice.own ? "override its token_price()"
                                         : "give its llm a 'price' with "
                                           "'input' and 'output'"));
    if (who.max_rpm)
      planned.rpm_limit =
          std::make_shared<rpm_limiter>(rpm_limiter{*who.max_rpm});
  }

  diagnostics problems;

private:
  result<std::shared_ptr<model>> hosted_model(const agent& who) {
    if (!plan_.hosted_sessions) {
      const auto& state = plan_.options.state_directory;
      auto made = services_.loops_for(
          {.name = fmt::format("troupe-{}-{}", plan_.options.id, loop_host),
           .run = plan_.options.id,
           .provider = std::string{loop_host},
           .leases = state.empty() ? state : leases_folder(state)});
      if (!made)
        return fail(made.error());
      plan_.hosted_sessions = std::move(*made);
    }
    service_toolset own;
    if (who.workspace_tools) {
      own.narrowed_to.emplace();
      for (const auto& allowed : *who.workspace_tools)
        own.narrowed_to->push_back(allowed.name);
    }
    return plan_.hosted_sessions->model_for(
        who.llm, who.has_service_tools ? std::optional{own} : std::nullopt);
  }

  bool expand(std::string& text, const location& where) {
    auto filled = fill_host_references(text, services_.host_variable);
    if (filled)
      text = std::move(*filled);
    else
      add_problem(where, filled.error().message);
    return filled.has_value();
  }

  void expand_secret(const std::string& name, std::string& text,
                     const location& where) {
    if (expand(text, where) && !text.empty() &&
        forms_of_secret(text, true).empty())
      plan_.options.warnings.push_back(fmt::format(
          "the secret {} is not masked: its value is so short or plain that it "
          "would match ordinary text",
          name));
  }

  /// One missing key is one problem, however many agents miss it.
  void add_problem(const location& where, const std::string& what) {
    if (std::none_of(problems.begin(), problems.end(),
                     [&](const auto& known) { return known.what == what; }))
      problems.push_back({where, what});
  }

  run_plan& plan_;
  const services& services_;
  std::map<std::string, model_price> prices_; ///< By the agent's id.
};

} // namespace

tl::expected<std::shared_ptr<run_plan>, diagnostics>
plan_run(std::shared_ptr<const flow> flow, run_options options,
         const services& services) {
  const auto& catalogue =
      options.catalogue ? *options.catalogue : services.catalogue;
  if (auto problems = validate(*flow, catalogue); has_errors(problems))
    return tl::unexpected{std::move(problems)};
  auto plan = std::make_shared<run_plan>();
  plan->catalogue = &catalogue;
  plan->budget->limit = options.max_tokens_total;
  plan->budget->cost_limit = options.max_cost;
  plan->map = map_placements(*flow, catalogue);
  plan->flow = std::move(flow);
  plan->options = std::move(options);
  plan->executor = services.executor;
  if (const auto& given = plan->options;
      given.journaled && given.keeps_workspaces && services.take_commands)
    plan->take_commands = std::bind_front(
        services.take_commands, run_folder(given.state_directory, given.id));
  if (!plan->options.events)
    plan->options.events = std::make_shared<no_events>();

  resolver resolve{*plan, services};
  for (const auto& place : plan->map.placements)
    resolve.add_placement(place);
  for (const auto* next : plan->map.steps)
    if (const auto* asked = std::get_if<steps::ask>(&next->kind))
      resolve.add_agent(*asked->agent);
    else if (const auto* run = std::get_if<steps::run>(&next->kind))
      resolve.add_secrets(run->secrets);
  for (const auto* given : plan->map.tool_secrets)
    resolve.add_secrets(*given);
  for (const auto& reach : plan->map.access)
    for (const auto* served : reach.second.served)
      resolve.add_server(*served);
  if (plan->options.resumed)
    resolve.restore_usage(*plan->options.resumed);
  if (!resolve.problems.empty())
    return tl::unexpected{std::move(resolve.problems)};
  if (auto problems = check_later_item_files(*plan); !problems.empty())
    return tl::unexpected{std::move(problems)};
  return plan;
}

} // namespace troupe::core
