#include "cli/doctor/configured.hpp"

#include <fmt/format.h>

#include "flows/placement_map.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t most_config_problems = 5;

/// Converts a diagnostic, leaving out its source line, which may hold a key.
finding as_finding(const diagnostic& problem) {
  const auto& [file, line, column] = problem.where;
  const bool is_error = problem.level == severity::error;
  return {is_error ? health::no : health::ok,
          fmt::format(
              "{}{}{}: {}",
              file ? fmt::format("{}:{}:{}: ", file->name, line, column) : "",
              is_error ? "" : "warning: ", problem.what,
              problem.hint.empty() ? "correct or remove it" : problem.hint)};
}

config::loaded load_one_step(const char* step, config::load_options loading) {
  const auto* name = "a workflow";
  diagnostics none;
  loading.files = std::make_shared<config::frozen_files>();
  loading.files->add(
      name, config::parse_yaml({name, fmt::format("steps: [{}]", step)}, none));
  return config::load_flow(name, loading);
}

/// Fills in the settings that a workflow would normally give, so that defaults
/// that lack them are not reported as faulty.
void fill_what_a_workflow_gives(sandbox_settings& settings,
                                const provider_traits& traits) {
  if (traits.honours("host") && settings.host.empty())
    settings.host = "any";
  if (traits.honours("address") && settings.address.empty())
    settings.address = "any:1";
  if (traits.honours("certificates") && settings.certificates.empty())
    settings.certificates = ".";
  if (traits.has(ability::works_in_place) && settings.project.empty())
    settings.project = ".";
}

} // namespace

std::vector<named_finding> config_findings(const std::filesystem::path& file,
                                           const diagnostics& problems) {
  const auto* name = "config.yaml";
  if (problems.empty())
    return {{name,
             {health::ok,
              config::frozen_files{}.has(file) ? file.string() + " loads"
              : file.empty()                   ? "there is none, and no HOME"
                             : "there is none at " + file.string()}}};
  std::vector<named_finding> lines;
  for (const auto level : {severity::error, severity::warning})
    for (const auto& problem : problems)
      if (problem.level == level && lines.size() < most_config_problems)
        lines.push_back({name, as_finding(problem)});
  if (lines.size() < problems.size())
    lines.back().found.said =
        fmt::format("and {} more", problems.size() - lines.size());
  return lines;
}

tl::expected<sandbox_settings, finding>
default_settings_on(const std::string& provider, config::load_options loading) {
  auto& usual = loading.fallback;
  const auto written = usual.run_on.settings;
  usual.loops_run_on = {};
  usual.llm = config::defaults{}.llm;
  usual.tools.clear();
  loading.run_on = provider;
  if (const auto* traits = find_provider(loading.catalogue, provider))
    fill_what_a_workflow_gives(usual.run_on.settings, *traits);
  const auto [flow, problems] = load_one_step("run: ':'", std::move(loading));
  if (!flow)
    return tl::unexpected{as_finding(
        *std::ranges::find(problems, severity::error, &diagnostic::level))};
  auto settings = flow->run_on.settings;
  settings.host = written.host;
  settings.address = written.address;
  settings.certificates = written.certificates;
  return settings;
}

model_choice model_of_a_plain_workflow(const config::load_options& loading) {
  const auto flow = load_one_step("action: go", loading).flow;
  if (!flow)
    return loading.fallback.llm;
  const auto& only = std::get<steps::sequence>(flow->body->kind).steps.front();
  return std::get<steps::ask>(only->kind).agent->llm;
}

} // namespace troupe::core::cli
