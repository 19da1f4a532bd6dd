#include "library/workflow.hpp"

#include "config/loading.hpp"
#include "flows/whereabouts.hpp"
#include "library/lowering.hpp"
#include "messages/values/text.hpp"

namespace troupe {
namespace {

using core::insider;
using core::config::node;

std::string one_line(const core::diagnostic& problem) {
  const auto& [file, line, column] = problem.where;
  // The command's advice names a flag that a program does not have.
  const auto hint = core::trim(std::string_view{problem.hint}.substr(
      0,
      std::min(problem.hint.find("Or pass --"), problem.hint.find("pass --"))));
  return fmt::format(
      "{}{}{}", file ? fmt::format("{}:{}:{}: ", file->name, line, column) : "",
      problem.what, hint.empty() ? "" : fmt::format(" ({})", hint));
}

std::shared_ptr<const insider::workflow_parts>
compiled(lowering& low, const std::string& file, const std::string& name) {
  auto [whole, problems] = core::config::load_flow(file, low.loading);
  for (auto& problem : low.problems)
    if (std::none_of(problems.begin(), problems.end(), [&](const auto& known) {
          return known.what == problem.what;
        }))
      problems.push_back(std::move(problem));
  if (core::has_errors(problems)) {
    whole = nullptr;
  } else {
    auto named = std::make_shared<core::flow>(*whole);
    named->name = name.empty() ? "flow" : name;
    whole = std::move(named);
  }
  return std::make_shared<insider::workflow_parts>(insider::workflow_parts{
      std::move(whole), std::move(problems),
      std::make_shared<const core::catalogue>(std::move(low.loading.names)),
      low.loading.launch_directory});
}

template <class Described>
std::shared_ptr<const insider::workflow_parts>
compiled(const Described& described) {
  lowering low;
  const auto file = low.add(described);
  return compiled(low, file, described.name);
}

/// A name alone keeps the file's `sandbox`, as `--run-on` does.
void replace_placement(lowering& low, const std::filesystem::path& file,
                       const place& where) {
  auto keys = value::object();
  low.write(where, "run_on", keys);
  auto& files = *low.loading.files;
  const auto root = keys.empty() ? nullptr : files.read(file, {}, low.problems);
  if (!root || !root->is_mapping())
    return;
  auto changed = *root;
  std::erase_if(changed.entries, [&](const node::entry& entry) {
    const auto key = core::lowercase(core::trim(entry.key->text));
    return keys.contains(key == "compute" || key == "tools_run_on" ? "run_on"
                                                                   : key);
  });
  const auto added = low.as_tree(keys);
  changed.entries.insert(changed.entries.end(), added->entries.begin(),
                         added->entries.end());
  files.add(file, std::make_shared<const node>(std::move(changed)));
}

void apply(lowering& low, const load_options& options) {
  auto& loading = low.loading;
  loading.skip_unsupported = options.skip_unsupported;
  core::config::reporter report{false};
  auto tools = value::object();
  for (const auto& own : options.tools)
    tools[own.spec().name] = low.write(own);
  const auto top = low.as_tree({{"tools", std::move(tools)}});
  core::config::fields keys{top.get(), "'tools'", report};
  loading.fallback.tools = core::config::read_bound_tools(keys, report);
  if (const auto chosen = low.write(options.llm); chosen.is_string())
    loading.model = chosen.get<std::string>();
  else if (!chosen.is_null())
    loading.whole_model = core::config::read_model(
        *low.as_tree(chosen), loading.fallback.llm, report);
  low.problems.insert(low.problems.end(), report.problems.begin(),
                      report.problems.end());
}

} // namespace

std::string errors_in(const core::diagnostics& problems) {
  std::string lines;
  for (const auto& problem : problems)
    if (problem.level == core::severity::error)
      lines.append(lines.empty() ? "" : "\n").append(one_line(problem));
  return lines;
}

workflow::workflow(const flow& described) : parts_(compiled(described)) {}
workflow::workflow(const team& described) : parts_(compiled(described)) {}

workflow::workflow(const agent& described)
    : workflow(flow{.name = described.name, .steps = {described}}) {}

expected<workflow> workflow::load(const std::filesystem::path& file,
                                  const load_options& options) {
  lowering low;
  apply(low, options);
  replace_placement(low, file, options.run_on);
  const workflow loaded{compiled(low, file, file)};
  return loaded.validate().map([&] { return workflow{loaded}; });
}

expected<void> workflow::validate() const {
  if (parts_->whole)
    return {};
  return fail(errors_in(parts_->problems));
}

std::vector<std::string> workflow::warnings() const {
  std::vector<std::string> lines;
  for (const auto& problem : parts_->problems)
    if (problem.level == core::severity::warning)
      lines.push_back(one_line(problem));
  return lines;
}

std::string workflow::where_does_it_run() const {
  return parts_->whole
             ? core::where_does_it_run(*parts_->whole, *parts_->names).prose
             : errors_in(parts_->problems) + "\n";
}

std::string flow::where_does_it_run() const {
  return workflow{*this}.where_does_it_run();
}
std::string team::where_does_it_run() const {
  return workflow{*this}.where_does_it_run();
}

std::string agent::where_does_it_run() const {
  auto text = workflow{*this}.where_does_it_run();
  auto keys = value::object();
  lowering{}.write(code_sandbox, "run_on", keys);
  if (const auto name = core::text_field(keys, "run_on"); !name.empty())
    text +=
        fmt::format("\nYour own execute_code calls run on {} (code_sandbox). "
                    "The model gets no tool from that.\n",
                    name);
  return text;
}

} // namespace troupe
