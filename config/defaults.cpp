// Reads the defaults from the environment and from config.yaml.

#include "config/loading.hpp"
#include "flows/validate.hpp"
#include "providers/models/vendors.hpp"

namespace troupe::core::config {
namespace {

namespace fs = std::filesystem;

/// Returns an XDG base directory. The specification says to ignore a relative
/// path.
fs::path base_directory(const environment& host, const char* variable,
                        const char* under_home) {
  if (fs::path named = host.first_of({variable}); named.is_absolute())
    return named;
  const fs::path home = host.first_of({"HOME"});
  return home.empty() ? home : home / under_home;
}

} // namespace

fs::path state_directory(const environment& host) {
  if (const auto home = host.first_of({"TROUPE_HOME"}); !home.empty())
    return fs::absolute(home);
  const auto base = base_directory(host, "XDG_STATE_HOME", ".local/state");
  return fs::absolute(base.empty() ? ".troupe" : base / "troupe");
}

default_sources find_defaults(const environment& host) {
  const auto base = base_directory(host, "XDG_CONFIG_HOME", ".config");
  return {base.empty() ? base : base / "troupe" / "config.yaml",
          host.first_of({"MODEL_NAME", "OPENAI_MODEL_NAME"}),
          default_model(host)};
}

defaults load_defaults(const default_sources& from, const catalogue& names,
                       frozen_files& files, diagnostics& problems) {
  defaults found{.llm = {.name = from.last_resort}};
  reporter report{false};
  if (files.has(from.file)) {
    const auto root = files.read(from.file, {}, report.problems);
    fields keys{root.get(), "config.yaml", report};
    if (const auto* llm = keys.take(keys_of::defaults_file<>["llm"])) {
      found.llm = read_model(*llm, found.llm, report);
      found.llm_where = llm->where;
    }
    auto places = read_run_on(keys, names);
    found.run_on.provider = std::move(places.tools);
    found.loops_run_on = std::move(places.loops);
    read_sandbox(keys.take(keys_of::top<>["sandbox"]), found.run_on, names,
                 report);
    found.max_model_calls =
        keys.count(keys_of::defaults_file<>["max_model_calls"])
            .value_or(found.max_model_calls);
    found.tools = read_bound_tools(keys, report);
    keys.finish();
  }
  if (!from.model.empty())
    rename_model(found.llm, from.model);
  problems.insert(problems.end(), report.problems.begin(),
                  report.problems.end());
  return found;
}

void apply_overrides(load_options& options, const node& written,
                     diagnostics& problems) {
  reporter report{false};
  fields keys{&written, "the options", report};
  options.fallback.tools = read_bound_tools(keys, report);
  if (const auto* llm = keys.take(keys_of::top<>["llm"])) {
    if (llm->is_scalar() && !llm->attached.has_value())
      options.model = llm->text;
    else
      options.whole_model = read_model(*llm, options.fallback.llm, report);
  }
  problems.insert(problems.end(), report.problems.begin(),
                  report.problems.end());
}

} // namespace troupe::core::config
