// Reads `include`, and finds the file that it names.

#include <fmt/format.h>

#include "config/loading.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

namespace fs = std::filesystem;

constexpr std::size_t deepest_include = 32;
constexpr std::size_t most_includes = 10'000;

std::optional<fs::path> find_target(const file_scope& file,
                                    const std::string& name) {
  for (const auto& folder :
       {file.folder, file.folder / "..", file.load.options.launch_directory})
    for (const auto* ending :
         {"", ".yaml", ".yml", "/agents.yaml", "/workflow.yaml"})
      if (file.load.files->has(folder / (name + ending)))
        return folder / (name + ending);
  return std::nullopt;
}

std::string include_error(const loading& load, const fs::path& target) {
  for (const auto& open : load.open_files)
    if (std::error_code ignored; fs::equivalent(open, target, ignored))
      return fmt::format("this makes a cycle: {} is already being included",
                         target.string());
  if (load.open_files.size() > deepest_include)
    return fmt::format("includes are nested more than {} deep",
                       deepest_include);
  if (load.files_read > most_includes)
    return fmt::format("the flow has over {} includes", most_includes);
  return {};
}

} // namespace

std::optional<step> read_include(file_scope& file, const node& written) {
  fields keys{written.is_scalar() ? nullptr : &written, "'include'",
              file.report};
  const std::string name{
      trim(keys.text(keys_of::include<>["recipe"]).value_or(written.text))};
  steps::include included;
  if (const auto input = keys.text(keys_of::include<>["input"]))
    included.input = file.parse(*input);
  if (const auto* overrides = keys.take(keys_of::include<>["variables"])) {
    if (!overrides->is_mapping())
      file.report.error(overrides->where, "'variables' must be a mapping");
    included.overrides = share(to_value(*overrides));
  }
  step made{.label = "include", .where = written.where};
  keys_of::include<>.read(file.source(keys), made);
  keys.finish();

  const auto target = name.empty() ? std::nullopt : find_target(file, name);
  if (!target) {
    file.report.error(
        written.where,
        fmt::format("cannot find '{}' to include", excerpt(name)),
        "it must be a YAML file, or a folder with agents.yaml or "
        "workflow.yaml, beside this file, beside its folder or in "
        "the launch directory");
    return std::nullopt;
  }
  if (auto objection = include_error(file.load, *target); !objection.empty()) {
    file.report.error(written.where, std::move(objection));
    return std::nullopt;
  }
  included.inner = read_flow(file.load, *target, written.where, &file);
  if (!included.inner)
    return std::nullopt;
  made.kind = std::move(included);
  return made;
}

} // namespace troupe::core::config
