// `troupe doctor`: starts every probe at once, and prints what they found.

#include <future>
#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "cli/doctor/configured.hpp"
#include "cli/doctor/probes.hpp"
#include "cli/signal_waiter.hpp"
#include "cli/terminal.hpp"
#include "messages/interfaces/hosted_loops.hpp"

namespace troupe::core::cli {
namespace {

constexpr std::size_t variables_to_a_line = 3;

/// Probes that are under way, each on a thread of its own.
class running_probes {
public:
  void start(std::string name, std::function<finding()> probe) {
    started_.emplace_back(
        std::move(name),
        std::async(std::launch::async, [probe = std::move(probe)]() -> finding {
          try {
            return probe();
            // For example, libcurl is missing.
          } catch (const std::exception& why) {
            return {health::no, "troupe itself failed: check its installation",
                    why.what()};
          }
        }));
  }

  std::vector<named_finding> results() {
    std::vector<named_finding> all;
    all.reserve(started_.size());
    for (auto& [name, found] : started_)
      all.push_back({name, found.get()});
    return all;
  }

private:
  std::vector<std::pair<std::string, std::future<finding>>> started_;
};

running_probes start_on_providers(const config::load_options& loading,
                                  const probe_context& with) {
  running_probes probes;
  for (const auto& traits : loading.catalogue.providers)
    probes.start(
        traits.name,
        [&traits, &with, settings = default_settings_on(traits.name, loading)] {
          return settings ? probe_provider(traits, *settings, with)
                          : settings.error();
        });
  probes.start(std::string{loop_host},
               [&with] { return probe_hosted_loop(with); });
  return probes;
}

running_probes start_on_vendors(const probe_context& with) {
  running_probes probes;
  for (const auto& prefix : vendor_prefixes())
    if (variable_missing_for(prefix, with.host).empty())
      probes.start(prefix + "/",
                   [prefix, &with] { return probe_vendor(prefix, with); });
  return probes;
}

void add_untried_models(std::vector<named_finding>& lines,
                        const environment& host) {
  lines.push_back(
      {"script:", {health::ok, "scripted models need no key and no server"}});
  std::vector<std::string> missing;
  for (const auto& prefix : vendor_prefixes())
    if (auto name = variable_missing_for(prefix, host); !name.empty())
      missing.push_back(std::move(name));
  for (std::span rest{missing}; !rest.empty();) {
    const auto some = rest.first(std::min(rest.size(), variables_to_a_line));
    rest = rest.subspan(some.size());
    lines.push_back(
        {"others",
         {health::unset, fmt::format("set {}", fmt::join(some, ", "))}});
  }
}

/// Returns the worse finding of the two default providers that config.yaml can
/// name.
finding default_place(const config::load_options& loading,
                      const std::vector<named_finding>& providers) {
  const auto& usual = loading.fallback;
  std::optional<finding> worst;
  for (const auto& name :
       {usual.run_on.provider.name, usual.loops_run_on.name}) {
    if (name.empty())
      continue;
    const auto line = std::ranges::find(providers, name, &named_finding::name);
    auto found = line == providers.end()
                     ? default_settings_on(name, loading).error()
                     : line->found;
    if (found.is == health::unset)
      found.is = health::no;
    found.what = fmt::format("{}: {}", name, found.what);
    if (!worst || found.is > worst->is)
      worst = std::move(found);
  }
  return worst.value_or(
      finding{health::ok, "none, so tools run in the launch directory"});
}

struct diagnosis {
  std::vector<report_section> sections;
  bool is_sound = false;
};

diagnosis examine(arguments& given, const probe_context& with) {
  const auto problems = prepare_to_load(given);
  const bool loads = !has_errors(problems);
  auto& loading = given.loading;
  if (!loads)
    loading.fallback = {};

  running_probes on_state;
  on_state.start("state", [&] { return probe_state_folder(with); });
  on_state.start("strays", [&] { return probe_orphans(with); });
  auto on_providers = start_on_providers(loading, with);
  auto on_vendors = start_on_vendors(with);
  const finding unknown{health::untried, "unknown until config.yaml loads"};
  const auto model =
      loads ? probe_model(model_of_a_plain_workflow(loading), with) : unknown;

  const auto state = on_state.results();
  auto files = config_findings(given.defaults_from.file, problems);
  files.insert(files.end(), state.begin(), state.end());
  const auto providers = on_providers.results();
  auto models = on_vendors.results();
  add_untried_models(models, with.host);
  const auto place = loads ? default_place(loading, providers) : unknown;
  return {.sections = {{"Files", files},
                       {"Providers", providers},
                       {"Models", models},
                       {"Defaults", {{"run_on", place}, {"llm", model}}}},
          .is_sound = loads && state.front().found.is == health::ok &&
                      place.is != health::no};
}

} // namespace

int doctor(arguments& given, const environment& host) {
  signal_waiter waiting;
  const auto services = builtin_services(host, given.added);
  // The HTTP probes get a loop apart from the sandboxes' loop, since a host
  // name that never resolves can hold a loop up.
  io::event_loop loop;
  io::http_client http{loop, host};
  std::stop_source stop;
  services.executor->after(time_to_probe,
                           [stop]() mutable { stop.request_stop(); });
  const probe_context with{host, services, http, stop.get_token()};
  auto examined = std::async(std::launch::async, [&] {
    const std::unique_ptr<signal_waiter, void (*)(signal_waiter*)>
        however_it_ends{&waiting,
                        [](signal_waiter* waiter) { waiter->run_has_ended(); }};
    return examine(given, with);
  });
  if (const int signal = waiting.wait(); signal != 0) {
    stop.request_stop();
    examined.wait();
    return 128 + signal;
  }
  const auto [sections, is_sound] = examined.get();
  return print_result(as_report(sections, host)) && is_sound ? exit_succeeded
                                                             : exit_failed;
}

} // namespace troupe::core::cli
