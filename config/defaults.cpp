#include "config/loading.hpp"
#include "flows/validate.hpp"

namespace troupe::config {
namespace {

namespace fs = std::filesystem;

/// An XDG folder. The specification says to ignore a relative one.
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

defaults load_defaults(const environment& host, const catalogue& names,
                       diagnostics& problems) {
  defaults found;
  reporter report{false};
  const auto base = base_directory(host, "XDG_CONFIG_HOME", ".config");
  const auto file = base / "troupe" / "config.yaml";
  if (std::error_code ignored; !base.empty() && fs::exists(file, ignored)) {
    const auto root = read_yaml(file, {}, report.problems);
    fields keys{root.get(), "config.yaml", report};
    if (const auto* llm = keys.take({"llm", "model"})) {
      found.llm = read_model(*llm, found.llm, report);
      found.llm_where = llm->where;
    }
    found.run_on.provider = read_provider(
        keys, {"tools_run_on", "run_on", "compute"}, names, report);
    read_sandbox(keys.take({"sandbox"}), found.run_on, names, report);
    found.max_model_calls =
        keys.count({"max_model_calls"}).value_or(found.max_model_calls);
    keys.finish();
  }
  if (auto name = host.first_of({"MODEL_NAME", "OPENAI_MODEL_NAME"});
      !name.empty())
    found.llm.name = std::move(name);
  problems.insert(problems.end(), report.problems.begin(),
                  report.problems.end());
  return found;
}

} // namespace troupe::config
