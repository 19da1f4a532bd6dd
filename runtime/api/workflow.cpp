#include "runtime/api/workflow.hpp"

#include "flows/placement_report.hpp"
#include "messages/text/text.hpp"
#include "runtime/api/lowering.hpp"

namespace troupe {
namespace {

using core::private_access;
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

std::string default_model_of(const core::environment& host) {
  const auto found = core::config::find_defaults(host);
  return found.model.empty() ? found.last_resort : found.model;
}

std::shared_ptr<const private_access::workflow_parts>
compiled(lowering& low, std::string file, std::string name,
         core::config::node_ptr overrides = nullptr) {
  auto files = low.loading.files;
  return std::make_shared<const private_access::workflow_parts>(
      std::make_shared<const workflow_source>(workflow_source{
          std::move(low.loading), std::move(low.problems), std::move(file),
          std::move(name), std::move(overrides)}),
      std::move(files), core::environment::of_this_process());
}

template <class Described>
std::shared_ptr<const private_access::workflow_parts>
compiled(const Described& described) {
  lowering low;
  auto file = low.add(described);
  return compiled(low, std::move(file), described.name);
}

void replace_sandbox(lowering& low, const std::filesystem::path& file,
                     const value& sandbox) {
  auto& files = *low.loading.files;
  const auto root = files.read(file, {}, low.problems);
  if (!root || !root->is_mapping())
    return;
  auto changed = *root;
  std::erase_if(changed.entries, [](const node::entry& entry) {
    return core::lowercase(core::trim(entry.key->text)) == "sandbox";
  });
  changed.entries.push_back({low.as_tree("sandbox"), low.as_tree(sandbox)});
  files.add(file, std::make_shared<const node>(std::move(changed)));
}

} // namespace

std::string errors_in(const core::diagnostics& problems) {
  std::string lines;
  for (const auto& problem : problems)
    if (problem.level == core::severity::error)
      lines.append(lines.empty() ? "" : "\n").append(one_line(problem));
  return lines;
}

workflow::parts::parts(std::shared_ptr<const workflow_source> from,
                       std::shared_ptr<core::config::frozen_files> files,
                       const core::environment& host)
    : source(std::move(from)), default_model_(default_model_of(host)) {
  auto loading = source->loading;
  loading.files = std::move(files);
  // The library ignores config.yaml, so that a service does not depend on the
  // settings of the account that runs it.
  loading.fallback.llm = {.name = default_model_};
  auto earlier = source->problems;
  if (source->overrides)
    core::config::apply_overrides(loading, *source->overrides, earlier);
  auto loaded = core::config::load_flow(source->file, loading);
  problems = std::move(loaded.problems);
  for (auto& problem : earlier)
    if (std::none_of(problems.begin(), problems.end(), [&](const auto& known) {
          return known.what == problem.what;
        }))
      problems.push_back(std::move(problem));
  if (core::has_errors(problems))
    return;
  auto named = std::make_shared<core::flow>(*loaded.flow);
  named->name = source->name.empty() ? "flow" : source->name;
  flow = std::move(named);
}

std::shared_ptr<const workflow::parts>
workflow::parts::for_host(const workflow& work, const core::environment& host) {
  const auto& first = work.parts_;
  const auto wanted = default_model_of(host);
  if (wanted == first->default_model_)
    return first;
  const std::lock_guard held{first->mutex_};
  if (!first->reloaded_ || first->reloaded_->default_model_ != wanted)
    first->reloaded_ = std::make_shared<const parts>(
        first->source,
        std::make_shared<core::config::frozen_files>(
            *first->source->loading.files),
        host);
  return first->reloaded_;
}

workflow::workflow(const flow& described) : parts_(compiled(described)) {}
workflow::workflow(const team& described) : parts_(compiled(described)) {}

workflow::workflow(const agent& described)
    : workflow(flow{.name = described.name, .steps = {described}}) {}

expected<workflow> workflow::load(const std::filesystem::path& file,
                                  const load_options& options) {
  lowering low;
  low.loading.skip_unsupported = options.skip_unsupported;
  auto keys = value::object();
  low.write(options.run_on, "run_on", keys);
  if (keys.contains("run_on"))
    low.loading.run_on = core::to_text(keys["run_on"]);
  if (keys.contains("sandbox"))
    replace_sandbox(low, file, keys["sandbox"]);
  for (const auto& own : options.tools)
    keys["tools"][own.spec().name] = low.write(own);
  set_if_given(keys, "llm", low.write(options.llm));
  const auto overrides = low.as_tree(keys);
  // The overrides count as a file, so that the digest changes when they do.
  low.loading.files->add("<options>", overrides);
  const workflow loaded{compiled(low, file, file, overrides)};
  return loaded.validate().map([&] { return workflow{loaded}; });
}

expected<void> workflow::validate() const {
  if (parts_->flow)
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
  return parts_->flow ? core::where_does_it_run(
                            *parts_->flow, parts_->source->loading.catalogue)
                            .prose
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
