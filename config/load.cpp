// Reads the top level of a workflow file, and validates the whole flow.

#include "config/load.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "config/loading.hpp"
#include "flows/judges.hpp"
#include "flows/suggest.hpp"
#include "flows/validate.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

namespace fs = std::filesystem;

/// Reads the top level of one file, with its `workflow` and `config` mappings.
class flow_reader {
public:
  flow_reader(file_scope& file, const node& root, const file_scope* parent)
      : file_(file), report_(file.report), parent_(parent), root_(root),
        top_(&root, "a workflow", report_),
        nested_(top_.take(keys_of::top<>["workflow"]), "'workflow'", report_),
        config_(top_.take(keys_of::top<>["config"]), "'config'", report_) {}

  flow read(std::string file_name) {
    flow made{.name = std::move(file_name), .where = root_.where};
    if (is_another_dialect() || is_part_of_a_crew()) {
      made.body = sequence_of({});
      return made;
    }
    const auto* listed = top_.take(keys_of::top<>["steps"]);
    const auto* nested_steps = nested_.take(keys_of::workflow<>["steps"]);
    if (listed && nested_steps)
      report_.error(nested_steps->where, "'steps' is given twice",
                    "keep the one here or the one at the top level");
    listed = listed ? listed : nested_steps;
    file_.is_team = listed == nullptr;
    file_.stepwise =
        nested_.flag(keys_of::workflow<>["reasoning"]).value_or(false);
    read_placement(made);
    read_default_model();
    read_inputs(made);
    bind_tools(made);
    made.body = read_body(listed);
    finish_keys();
    return made;
  }

private:
  bool is_another_dialect() {
    const auto* type = top_.take_entry(keys_of::top<>["type"]);
    const auto word = type ? lowercase(trim(type->content->text)) : "";
    const auto* found = word == "job" || word == "hybrid" ? type : nullptr;
    for (const auto* marker :
         {&keys_of::top<>["flags"], &keys_of::top<>["vars"],
          &keys_of::top<>["actions"]})
      if (const auto* other = top_.take_entry(*marker);
          !found && other && !other->content->is_empty())
        found = other;
    if (found != nullptr)
      report_.error(
          found->key->where,
          fmt::format("'{}' belongs to PraisonAI's job dialect, which is "
                      "not supported and cannot be dropped",
                      found->key->text),
          "troupe's 'run' steps and 'variables' do the same work");
    return found != nullptr;
  }

  /// CrewAI keeps its agents in one file and its tasks in another, each as a
  /// mapping with nothing above it.
  bool is_part_of_a_crew() {
    const auto has_key = [](const node& mapping, std::string_view name) {
      return std::ranges::any_of(mapping.entries, [&](const node::entry& each) {
        return lowercase(trim(each.key->text)) == name;
      });
    };
    const auto any_entry_has = [&](const char* one, const char* other) {
      return std::ranges::any_of(root_.entries, [&](const node::entry& each) {
        return has_key(*each.content, one) && has_key(*each.content, other);
      });
    };
    for (const char* own :
         {"agents", "roles", "steps", "tasks", "workflow", "includes"})
      if (has_key(root_, own))
        return false;
    const bool has_agents =
        any_entry_has("role", "goal") || any_entry_has("role", "backstory");
    if (!has_agents && !any_entry_has("description", "expected_output"))
      return false;
    report_.error(
        root_.where,
        fmt::format("this looks like CrewAI's {}.yaml, which is half of a team",
                    has_agents ? "agents" : "tasks"),
        "in one file, indent agents.yaml under 'agents:' and tasks.yaml under "
        "'tasks:', and write each input but {topic} as {{name}}");
    return true;
  }

  void read_placement(flow& made) {
    const auto& options = file_.load.options;
    auto places = read_run_on(top_, options.catalogue);
    auto& [loops, provider, is_for_tools_alone] = places;
    const auto* sandbox = top_.take(keys_of::top<>["sandbox"]);
    const bool names_none = provider.name.empty() && loops.name.empty();
    if (parent_ != nullptr && (parent_->has_sandbox || names_none))
      return inherit_placement(places, sandbox);
    const bool is_in_place = parent_ == nullptr && options.project;
    if (parent_ == nullptr && options.run_on)
      places.replace_by(provider_named(*options.run_on, options.catalogue),
                        options.catalogue);
    else if (names_none && !is_in_place)
      places = {options.fallback.loops_run_on,
                options.fallback.run_on.provider};
    if (is_in_place)
      work_in_place(provider.name.empty() && !loops.name.empty() ? loops
                                                                 : provider);
    made.hosts_loops = !loops.name.empty();
    file_.loops_run_on = loops;
    file_.has_sandbox = made.hosts_loops || !provider.name.empty();
    file_.hosted_tools_use_sandbox =
        !provider.name.empty() && (made.hosts_loops || is_for_tools_alone);
    made.run_on = made.hosts_loops && provider.name.empty()
                      ? placement_without_sandbox(file_.load, loops, sandbox)
                      : settle_placement(file_.load, provider, sandbox,
                                         parent_ == nullptr);
    file_.placement = made.run_on;
  }

  void inherit_placement(const run_on_keys& own, const node* sandbox) {
    const bool is_hosted_alone =
        !own.loops.name.empty() && parent_->loops_run_on.name.empty();
    file_.has_sandbox = parent_->has_sandbox;
    file_.placement = parent_->placement;
    file_.loops_run_on = is_hosted_alone ? own.loops : parent_->loops_run_on;
    file_.hosted_tools_use_sandbox =
        is_hosted_alone || parent_->hosted_tools_use_sandbox;
    if (sandbox != nullptr || !own.tools.name.empty())
      report_.warn(sandbox ? sandbox->where : own.tools.where,
                   "this is not used: an included file's tools run where "
                   "those of the file that includes it do");
  }

  /// `-C` must not quietly take away isolation that the file asked for.
  void work_in_place(reference& provider) {
    const auto& name = provider.name;
    const auto& catalogue = file_.load.options.catalogue;
    const auto& in_place =
        find_provider(catalogue, ability::works_in_place)->name;
    const auto* traits = find_provider(catalogue, name);
    const bool isolates =
        !name.empty() &&
        (traits == nullptr || !traits->has(ability::runs_unconfined));
    if (name != in_place && (isolates || file_.load.options.run_on))
      report_.error(
          provider.where,
          fmt::format("-C works in place, but this run is on {}", name),
          fmt::format("add --run-on {} if you mean to do without it",
                      in_place));
    else
      provider.name = in_place;
  }

  void bind_tools(flow& made) {
    file_.tools = parent_ ? parent_->tools : file_.load.options.fallback.tools;
    file_.tools_inherited = file_.tools.size();
    for (auto& own : read_bound_tools(top_, report_))
      file_.tools.push_back(std::move(own));
    made.tools = file_.tools;
  }

  void read_default_model() {
    const auto& fallback = file_.load.options.fallback;
    file_.default_llm = parent_ ? parent_->default_llm : fallback.llm;
    file_.default_llm_where =
        parent_ ? parent_->default_llm_where : fallback.llm_where;
    for (const auto* written :
         {nested_.take(keys_of::workflow<>["llm"]),
          top_.take(keys_of::top<>["llm"]),
          config_.take(keys_of::praison_config<>["llm"])}) {
      if (written != nullptr) {
        file_.default_llm = read_model(*written, file_.default_llm, report_);
        file_.default_llm_where = written->where;
        break;
      }
    }
  }

  void read_inputs(flow& made) {
    const auto as_template =
        [](const node* written) -> std::optional<text_template> {
      if (written == nullptr)
        return std::nullopt;
      return text_template{written->is_scalar() ? written->text
                                                : to_json(to_value(*written))};
    };
    made.input = as_template(top_.take(keys_of::top<>["input"]));
    made.topic = as_template(top_.take(keys_of::top<>["topic"]));
    for (const auto* written : {nested_.take(keys_of::workflow<>["variables"]),
                                top_.take(keys_of::top<>["variables"])}) {
      if (written == nullptr || written->is_empty())
        continue;
      if (!written->is_mapping())
        report_.error(written->where, "'variables' must be a mapping");
      for (const auto& [name, content] : written->entries)
        if (content->is != node::shape::null)
          made.variables.emplace_back(name->text, share(to_value(*content)));
    }
  }

  step_ptr read_body(const node* listed) {
    std::vector<declared_agent> declared;
    const auto& agents = keys_of::top<>["agents"];
    for (const auto spelling : {agents.main_name(), agents.aliases()})
      if (const auto* written = top_.take(spelling))
        for (auto& member : read_agents(file_, *written))
          declared.push_back(std::move(member));
    auto all =
        listed ? read_steps(file_, listed) : read_team(file_, top_, declared);
    if (listed != nullptr)
      warn_of_unused_tasks(declared);
    for (const auto* target : top_.list(keys_of::top<>["includes"]))
      if (auto made = read_include(file_, *target))
        all.push_back(share(std::move(*made)));
    if (all.empty() && !has_errors(report_.problems) &&
        !file_.load.options.needs_no_steps)
      report_.error(listed ? listed->where : root_.where,
                    "the file has no step to run",
                    "list them under 'steps', or give its agents 'tasks'");
    add_reviews(all);
    add_planning(all);
    return sequence_of(std::move(all));
  }

  void warn_of_unused_tasks(const std::vector<declared_agent>& declared) {
    std::vector<const node::entry*> unused{
        top_.take_entry({keys_of::top<>["tasks"], keys_of::top<>["task"]})};
    for (const auto& member : declared)
      unused.push_back(member.tasks);
    for (const auto* tasks : unused)
      if (tasks != nullptr)
        report_.warn(tasks->key->where,
                     "these tasks are not run, since the file has 'steps'");
  }

  agent helper_agent(const node* llm) {
    if (llm == nullptr)
      return *default_agent(file_);
    return {.llm = settle_model(file_,
                                read_model(*llm, file_.default_llm, report_),
                                llm->where),
            .llm_where = llm->where};
  }

  void add_reviews(std::vector<step_ptr>& all) {
    const auto* llm = top_.take(keys_of::top<>["manager_llm"]);
    const auto* process = top_.take(keys_of::top<>["process"]);
    const auto word = process ? lowercase(trim(process->text)) : "";
    if (word.empty() || word == "sequential" || word == "workflow")
      return;
    if (word != "hierarchical" || file_.is_team)
      return report_.unsupported(
          process->where, fmt::format("'process: {}'{}", excerpt(word),
                                      file_.is_team ? " in a team" : ""));
    const auto manager = helper_agent(llm);
    for (auto& each : all) {
      auto reviewed = *each;
      if (!std::holds_alternative<steps::approve>(reviewed.kind))
        reviewed.policy.reviewer = step_reviewer(reviewed, manager);
      each = share(std::move(reviewed));
    }
  }

  void add_planning(std::vector<step_ptr>& all) {
    const auto* llm = nested_.take(keys_of::workflow<>["planning_llm"]);
    if (nested_.flag(keys_of::workflow<>["planning"]).value_or(false))
      all.insert(all.begin(), planner(all, helper_agent(llm)));
  }

  /// A team for CrewAI or AutoGen has the same shape as any other. What else it
  /// needs of its framework is reported key by key.
  void read_framework() {
    const auto* written = top_.take(keys_of::top<>["framework"]);
    if (written == nullptr || written->is_empty())
      return;
    const auto name = lowercase(trim(written->text));
    const auto quoted = fmt::format("'framework: {}'", excerpt(written->text));
    if (name == "crewai" || name == "autogen")
      report_.warn(
          written->where,
          quoted + " is not used: troupe's own engine runs the tasks, in order",
          "remove it to accept that");
    else if (name != "praisonai")
      report_.unsupported(written->where, quoted);
  }

  void finish_keys() {
    read_framework();
    keys_of::top<>.skip_unread(top_);
    // A file whose `steps` is misspelt would be taken for a team, and succeed.
    top_.refuse_misspellings_of(keys_of::top<>["steps"]);
    top_.finish();
    keys_of::workflow<>.skip_unread(nested_);
    nested_.refuse_misspellings_of(keys_of::workflow<>["steps"]);
    nested_.finish();
    keys_of::praison_config<>.skip_unread(config_);
    config_.finish(std::nullopt);
  }

  file_scope& file_;
  reporter& report_;
  const file_scope* parent_;
  const node& root_;
  fields top_;
  fields nested_;
  fields config_;
};

/// Sorts problems by place and keeps each once. Duplicates arise because a
/// shared setting is checked for each of its users.
void sort_and_deduplicate(diagnostics& problems) {
  const auto key = [](const diagnostic& problem) {
    const auto& [file, line, column] = problem.where;
    return std::tuple<std::string_view, int, int, std::string_view>{
        file ? std::string_view{file->name} : "", line, column, problem.what};
  };
  std::stable_sort(
      problems.begin(), problems.end(),
      [&](const auto& a, const auto& b) { return key(a) < key(b); });
  problems.erase(std::unique(problems.begin(), problems.end(),
                             [&](const auto& a, const auto& b) {
                               return key(a) == key(b);
                             }),
                 problems.end());
}

} // namespace

std::shared_ptr<const flow> read_flow(loading& load, const fs::path& path,
                                      const location& named_at,
                                      const file_scope* parent) {
  ++load.files_read;
  const auto root = load.files->read(path, named_at, load.report.problems);
  if (!root)
    return nullptr;
  load.open_files.push_back(path);
  file_scope file{.load = load, .folder = path.parent_path()};
  auto made = flow_reader{file, *root, parent}.read(path.string());
  load.open_files.pop_back();
  return std::make_shared<const flow>(std::move(made));
}

loaded load_flow(const fs::path& file, const load_options& options) {
  loading load{options};
  auto whole = read_flow(load, file, {}, nullptr);
  auto& problems = load.report.problems;
  if (whole && options.image && !load.image_was_used)
    load.report.error(
        {}, "--image needs a provider that runs images",
        fmt::format("add --run-on {}, or leave it out",
                    providers_honouring(options.catalogue, "image").at(0)));
  if (whole)
    for (auto& problem : validate(*whole, options.catalogue))
      problems.push_back(std::move(problem));
  sort_and_deduplicate(problems);
  return {has_errors(problems) ? nullptr : std::move(whole),
          std::move(problems)};
}

} // namespace troupe::core::config
