#include "flows/placement_report.hpp"

#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "flows/host_references.hpp"
#include "flows/placement_map.hpp"
#include "messages/text/text.hpp"

namespace troupe::core {
namespace {

/// Keeps each line once, in the order of first mention.
class unique_lines {
public:
  bool add(const std::string& line) {
    const bool is_new = seen_.insert(line).second;
    if (is_new)
      lines.push_back(line);
    return is_new;
  }

  std::vector<std::string> lines;

private:
  std::set<std::string> seen_;
};

std::string provider_or_host(const placement& place,
                             const catalogue& catalogue) {
  if (place.asked->is_left_to_service)
    return catalogue.loop_service.name;
  return place.is_launch_directory() ? "host" : place.provider();
}

void note_references(std::string_view text, std::string_view purpose,
                     unique_lines& on_host) {
  std::ignore = fill_host_references(text, [&](const std::string& name) {
    on_host.add(fmt::format("reads your variable {} {}", name, purpose));
    return std::optional<std::string>{""};
  });
}

void note_host_use(const step& next, const catalogue& catalogue,
                   unique_lines& on_host) {
  using source = steps::loop::source;
  if (const auto& file = next.policy.output_file)
    on_host.add(fmt::format("writes {} (output_file)", file->written()));
  if (const auto* loop = std::get_if<steps::loop>(&next.kind);
      loop && (loop->from == source::file || loop->from == source::csv))
    on_host.add(fmt::format("reads {} (loop)", loop->named.written()));
  if (const auto* included = std::get_if<steps::include>(&next.kind))
    on_host.add(fmt::format("reads {} (include)", included->inner->name));
  if (const auto* asked = std::get_if<steps::ask>(&next.kind)) {
    const auto& llm = asked->agent->llm;
    const auto variable = catalogue.key_variable_of(llm.name);
    if (!llm.base_url.empty())
      on_host.add(fmt::format("sends prompts and {} to {} (base_url)",
                              !llm.api_key.empty() ? "its api_key"
                              : variable.empty()   ? "no key"
                                                   : "your " + variable,
                              without_secrets(llm.base_url)));
    note_references(llm.base_url, "for a base_url", on_host);
    note_references(llm.api_key, "for an api_key", on_host);
    for (const auto& header : llm.headers)
      note_references(header.second, "for a header", on_host);
    for (const auto& image : asked->images)
      on_host.add(fmt::format("sends {} to a model (images)", image.written()));
  }
}

void note_host_use(const mcp_settings& server, unique_lines& on_host) {
  on_host.add(server.url.empty()
                  ? fmt::format("runs {} (mcp: {})",
                                fmt::join(server.command, " "), server.name)
                  : fmt::format("sends tool calls to {} (mcp: {})",
                                without_secrets(server.url), server.name));
  const auto purpose = "for the MCP server " + server.name;
  note_references(server.url, purpose, on_host);
  for (const auto& word : server.command)
    note_references(word, purpose, on_host);
  for (const auto* pairs : {&server.env, &server.headers})
    for (const auto& each : *pairs)
      note_references(each.second, purpose, on_host);
}

void note_host_use(const placement& place, unique_lines& on_host) {
  const auto& settings = place.asked->settings;
  for (const auto* pairs : {&settings.env, &settings.secrets})
    for (const auto& variable : *pairs)
      note_references(variable.second, "and gives it to commands", on_host);
  if (!settings.seed_from.empty())
    on_host.add(fmt::format("copies {} into the sandbox (seed_from)",
                            settings.seed_from.string()));
  if (!settings.project.empty() && !place.is_in_place())
    on_host.add(fmt::format("lets tools read {} and write artifacts/ (project)",
                            settings.project.string()));
  if (!settings.collect.empty())
    on_host.add(fmt::format("writes {} to artifacts/ (collect)",
                            fmt::join(settings.collect, ", ")));
  if (settings.cache)
    on_host.add(
        "keeps what packages and setup made in the state folder (cache)");
  if (!settings.certificates.empty())
    on_host.add(fmt::format("shows the certificate in {} to {} (certificates)",
                            settings.certificates.string(), settings.address));
  if (!settings.ssh_config.empty())
    on_host.add(fmt::format("obeys {}, which can run commands (ssh_config)",
                            settings.ssh_config.string()));
}

std::string describe(const placement& place, bool is_shared,
                     const std::vector<std::string>& users) {
  const auto& traits = *place.traits;
  const bool is_on_a_host = traits.honours("host");
  const auto& settings = place.asked->settings;
  const auto folder = settings.project.empty() ? "the launch directory"
                                               : settings.project.string();
  auto text =
      fmt::format("{} {} {}",
                  place.is_in_place() ? "Tools run"
                  : place.is_per_item ? "Tools have a sandbox for each item,"
                  : is_shared         ? "Tools share one sandbox,"
                                      : "Tools have a separate sandbox,",
                  is_on_a_host ? "on" : "in",
                  place.is_in_place() ? folder
                  : is_on_a_host      ? settings.host
                                      : traits.place);
  if (!place.is_launch_directory())
    text += fmt::format(" ({})", traits.name);
  if (traits.honours("image"))
    text += fmt::format(", from the image {}",
                        settings.image.value_or(traits.stock_image));
  if (settings.works_in_its_image())
    text += ", in its folder " + settings.workdir;
  if (!settings.user.empty())
    text += ", as the user " + settings.user;
  if (traits.honours("address"))
    text += ", at " + settings.address;
  text += fmt::format(".\n  Used by: {}.\n  {}\n",
                      users.empty() ? "nothing"
                                    : fmt::to_string(fmt::join(users, ", ")),
                      traits.protection);
  if (place.asked->own.lent)
    text += "  The application owns it, and it outlives the run.\n";
  const auto state_of = [](const network_policy& policy) {
    return policy.is_open ? "on"
           : policy.hosts.empty()
               ? "off"
               : "only these hosts: " + comma_separated(policy.hosts);
  };
  if (traits.honours("network"))
    text += fmt::format(
        "  The network is {}.\n",
        state_of({settings.network.value_or(traits.defaults.network),
                  settings.allowed_hosts}));
  if (settings.setup_network && traits.honours("setup_network"))
    text += fmt::format("  While packages and setup run, it is {}.\n",
                        state_of(*settings.setup_network));
  if (place.needs_approval())
    text += "  A model's commands and writes wait for your yes, or --yes. The "
            "file's own run and tool steps do not.\n";
  else if (place.is_in_place())
    text += "  The file has turned approval off: nothing waits for your yes.\n";
  return text;
}

/// The agents whose loops run in one kind of place, and their models.
struct agent_group {
  unique_lines agents;
  unique_lines models;
};

std::string describe_contained(const agent_group& contained) {
  return fmt::format(
      "These take their turns in a process inside their own container: {}.\n"
      "  Their model requests come back to this machine, where keys stay, and "
      "go to: {}.\n",
      fmt::join(contained.agents.lines, ", "),
      fmt::join(contained.models.lines, ", "));
}

std::string describe(const agent_group& here, const agent_group& hosted,
                     const agent_group& contained,
                     const loop_service_traits& service) {
  if (hosted.agents.lines.empty() && contained.agents.lines.empty())
    return here.agents.lines.empty()
               ? "The flow is run from this machine, and asks no model.\n"
               : fmt::format(
                     "Agents think on this machine, where keys stay. Their "
                     "prompts, and what their tools return, go to: {}.\n",
                     fmt::join(here.models.lines, ", "));
  std::string text = "The flow is run from this machine, where keys stay.\n";
  if (!contained.agents.lines.empty())
    text += describe_contained(contained);
  if (!hosted.agents.lines.empty())
    text += fmt::format(
        "These think in {0}'s {1} ({2}), with {3}: {4}.\n"
        "  {0} keeps each step's prompts, and what its tools return, in a "
        "session that troupe deletes when the step ends.\n",
        service.vendor, service.product, service.name,
        fmt::join(hosted.models.lines, ", "),
        fmt::join(hosted.agents.lines, ", "));
  if (!here.agents.lines.empty())
    text += fmt::format("These think on this machine: {}.\n  Their prompts, "
                        "and what their tools return, go to: {}.\n",
                        fmt::join(here.agents.lines, ", "),
                        fmt::join(here.models.lines, ", "));
  return text;
}

std::string describe_service_tools(const unique_lines& users,
                                   const loop_service_traits& service) {
  return fmt::format(
      "\n{0}'s own tools run in a container of {0}'s ({1}), a new "
      "one for each step.\n  Used by: {2}.\n  It cannot see this machine. Its "
      "files reach no other step, and are deleted with it.\n  The network is "
      "on.\n",
      service.vendor, service.name, fmt::join(users.lines, ", "));
}

std::string describe_fork(const step& forking, const placement& forked,
                          const fork_way& way) {
  constexpr std::array merges{"Their changes are merged back.",
                              "Nothing is merged back.",
                              "Only the best is merged back."};
  const auto& together = *fan_out_of(forking);
  return fmt::format(
      "Each branch of the step {} has a sandbox of its own ({}). {} as {}. {}",
      forking.label, forked.provider_of_branches(),
      together.sandbox
          ? "Those with equal settings are prepared once, and start"
          : "It starts",
      way.description, merges.at(static_cast<std::size_t>(together.merge)));
}

} // namespace

fork_way expected_fork_way(const placement& forked) {
  const auto& settings = forked.asked->settings;
  if (settings.fork == fork_choice::copy || !settings.user.empty() ||
      !forked.has(ability::forks_by_overlay))
    return {"copy", "a copy of the workspace"};
  return {
      "overlay_or_copy",
      "an overlay on the workspace if one can be mounted, and otherwise as a "
      "copy; troupe doctor says which"};
}

placement_report where_does_it_run(const flow& flow, const catalogue& catalogue,
                                   const fork_finder& find_way) {
  const auto map = map_placements(flow, catalogue);
  std::vector<unique_lines> users(map.placements.size());
  agent_group here;
  agent_group hosted;
  agent_group contained;
  unique_lines forks;
  unique_lines with_service_tools;
  unique_lines without_tools;
  unique_lines on_host;
  auto agents = value::array();
  auto fork_facts = value::array();
  for (const auto* next : map.steps) {
    note_host_use(*next, catalogue, on_host);
    const auto access = map.access.find(next);
    const bool reaches = access != map.access.end();
    if (reaches)
      for (const auto* served : access->second.served)
        served->server
            ? note_host_use(*served->server, on_host)
            : void(on_host.add("calls your own tool " + served->name));
    const bool placed = reaches && (access->second.served.empty() ||
                                    !access->second.tools.empty());
    auto& listed =
        placed ? users[access->second.placement_index] : without_tools;
    if (has_private_workspaces(*next)) {
      const auto& forked = map.placements[map.branch_placements.at(next)];
      const auto way = find_way(forked);
      if (forks.add(describe_fork(*next, forked, way)))
        fork_facts.push_back({{"step", next->label},
                              {"provider", forked.provider_of_branches()},
                              {"method", way.name}});
    } else if (const auto* asked = std::get_if<steps::ask>(&next->kind)) {
      const auto& who = *asked->agent;
      auto& alike = who.thinks_in_its_sandbox ? contained
                    : who.run_on.name.empty() ? here
                                              : hosted;
      alike.agents.add(who.id);
      alike.models.add(who.llm.name);
      if ((who.has_service_tools ? with_service_tools : listed).add(who.id))
        agents.push_back(
            {{"agent", who.id},
             {"model", who.llm.name},
             {"tools_run_on",
              placed ? provider_or_host(
                           map.placements[access->second.placement_index],
                           catalogue)
              : who.has_service_tools ? who.run_on.name
                                      : "none"},
             {"thinks_on", who.thinks_in_its_sandbox ? who.compute.provider.name
                           : who.run_on.name.empty() ? "host"
                                                     : who.run_on.name}});
    } else if (placed) {
      listed.add(fmt::format("{} steps", kind_of(*next)));
    }
  }

  auto prose = describe(here, hosted, contained, catalogue.loop_service);
  if (!with_service_tools.lines.empty())
    prose += describe_service_tools(with_service_tools, catalogue.loop_service);
  for (std::size_t at = 0; at < map.placements.size(); ++at) {
    const auto& place = map.placements[at];
    note_host_use(place, on_host);
    if (!place.is_launch_directory() || !users[at].lines.empty())
      prose += "\n" + describe(place, at == 0, users[at].lines);
  }
  if (!forks.lines.empty())
    prose += fmt::format("\n{}\n", fmt::join(forks.lines, "\n"));
  if (!without_tools.lines.empty())
    prose += fmt::format("\nWithout workspace tools: {}.\n",
                         fmt::join(without_tools.lines, ", "));
  if (!on_host.lines.empty())
    prose += fmt::format("\nOn this machine, outside any sandbox, it:\n  {}\n",
                         fmt::join(on_host.lines, "\n  "));
  return {
      std::move(prose),
      {{"thinks_on", flow.hosts_loops ? catalogue.loop_service.name : "host"},
       {"tools_run_on", provider_or_host(map.placements.front(), catalogue)},
       {"agents", std::move(agents)},
       {"on_host", on_host.lines},
       {"forks", std::move(fork_facts)}}};
}

} // namespace troupe::core
