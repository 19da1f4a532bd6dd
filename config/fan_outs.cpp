// Reads `parallel`, and the keys that it shares with `loop`.

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "config/loading.hpp"
#include "flows/suggest.hpp"
#include "messages/text/text.hpp"

namespace troupe::core::config {
namespace {

using dependency_lists = std::vector<std::vector<std::size_t>>;

std::optional<steps::failure_limit> read_max_failures(file_scope& file,
                                                      fields& keys) {
  const auto* found = keys.peek(keys_of::fan_out<>["max_failures"]);
  const auto written = keys.text(keys_of::fan_out<>["max_failures"]);
  if (!written)
    return std::nullopt;
  auto text = trim(*written);
  const bool is_percentage = text.ends_with('%');
  text.remove_suffix(is_percentage ? 1 : 0);
  const auto amount = to_number(trim(text)).value_or(-1);
  if (amount >= 0 &&
      (is_percentage ? amount <= 100
                     : amount <= 1e12 && std::trunc(amount) == amount))
    return steps::failure_limit{amount, is_percentage};
  file.report.error(found->content->where,
                    fmt::format("'max_failures' must be a whole number, or a "
                                "percentage such as 5%, not '{}'",
                                excerpt(*written)));
  return std::nullopt;
}

dependency_lists resolve_dependencies(file_scope& file,
                                      const std::vector<step_ptr>& branches) {
  std::multimap<std::string_view, std::size_t> by_name;
  std::vector<std::string> names;
  for (const auto& branch : branches) {
    by_name.emplace(branch->name, names.size());
    names.push_back(branch->name);
  }
  dependency_lists all(branches.size());
  for (std::size_t index = 0; index < branches.size(); ++index)
    for (const auto& [name, where] : branches[index]->depends_on) {
      const auto [first, end] = by_name.equal_range(name);
      if (first == end)
        file.report.error(
            where,
            fmt::format("no branch of this 'parallel' is named '{}'",
                        excerpt(name)),
            file.report.has_too_many() ? "" : suggest(name, names));
      else if (std::next(first) != end)
        file.report.error(
            where,
            fmt::format("several branches are named '{}'", excerpt(name)),
            "give each a 'name' of its own");
      else if (std::ranges::count(all[index], first->second) == 0)
        all[index].push_back(first->second);
    }
  return all;
}

/// Returns the branches of one cycle in order, or nothing if there is none. It
/// does not recurse, since a chain may be as long as the file.
std::vector<std::size_t> find_cycle(const dependency_lists& dependencies) {
  enum class mark : std::uint8_t { unseen, on_path, cleared };
  std::vector<mark> marks(dependencies.size(), mark::unseen);
  std::vector<std::size_t> followed(dependencies.size());
  for (std::size_t root = 0; root < dependencies.size(); ++root)
    for (std::vector<std::size_t> path{root}; !path.empty();) {
      const auto at = path.back();
      if (followed[at] == dependencies[at].size()) {
        marks[at] = mark::cleared;
        path.pop_back();
        continue;
      }
      marks[at] = mark::on_path;
      const auto next = dependencies[at][followed[at]++];
      if (marks[next] == mark::on_path)
        return {std::ranges::find(path, next), path.end()};
      if (marks[next] == mark::unseen)
        path.push_back(next);
    }
  return {};
}

void read_dependencies(file_scope& file, steps::parallel& into) {
  const auto& branches = into.branches;
  if (std::ranges::all_of(branches, [](const step_ptr& branch) {
        return branch->depends_on.empty();
      }))
    return;
  into.dependencies = resolve_dependencies(file, branches);
  const auto cycle = find_cycle(into.dependencies);
  if (cycle.empty())
    return;
  std::string chain;
  for (const auto index : cycle)
    chain += branches[index]->name + " -> ";
  const auto& first = *branches[cycle.front()];
  file.report.error(first.depends_on.front().where,
                    "'depends_on' makes a cycle: " +
                        excerpt(chain + first.name, 500));
}

/// Reads `sandbox`, `merge` and `score`, after `workspace`.
void read_branch_sandboxes(file_scope& file, fields& keys,
                           steps::fan_out& into) {
  const auto* merge = keys.peek(keys_of::fan_out<>["merge"]);
  const auto* score = keys.peek(keys_of::fan_out<>["score"]);
  const auto from = file.source(keys);
  read_value(from, keys_of::fan_out<>["merge"], into.merge);
  if (read_value(from, keys_of::fan_out<>["score"], into.score) &&
      into.merge != steps::merge_mode::best)
    file.report.error(score->key->where, "'score' chooses the branch to keep",
                      "add 'merge: best'");
  const auto* sandbox = keys.take(keys_of::fan_out<>["sandbox"]);
  if (sandbox == nullptr) {
    if (merge != nullptr && !into.is_private)
      file.report.error(merge->key->where, "'merge' needs private workspaces",
                        "add 'workspace: private'");
    return;
  }
  if (merge != nullptr ? into.merge != steps::merge_mode::none
                       : into.is_private)
    file.report.error(sandbox->where,
                      "branches with a 'sandbox' of their own are not merged",
                      "remove 'workspace' and 'merge', or else 'sandbox'");
  into.sandbox = std::make_shared<const placement_request>(
      settle_item_placement(file, *sandbox));
  into.is_private = true;
  into.merge = steps::merge_mode::none;
}

} // namespace

steps::fan_out read_fan_out(file_scope& file, fields& keys, step& whole) {
  steps::fan_out together;
  const auto* workers = keys.peek(keys_of::fan_out<>["max_workers"]);
  if (workers && workers->content->text.find("{{") != std::string::npos)
    together.max_workers =
        file.parse(keys.text(keys_of::fan_out<>["max_workers"]).value_or(""));
  else if (const auto fixed = keys.count(keys_of::fan_out<>["max_workers"]))
    together.max_workers = text_template::literal(std::to_string(*fixed));
  const auto chosen = keys.choice(keys_of::fan_out<>["on_failure"]);
  together.max_failures = read_max_failures(file, keys);
  if (chosen || together.max_failures)
    together.on_failure = chosen.value_or(0) == 0 ? steps::on_failure::go_on
                                                  : steps::on_failure::finish;
  const auto from = file.source(keys);
  read_value(from, keys_of::fan_out<>["workspace"], together.is_private);
  read_value(from, keys_of::fan_out<>["results"], together.results);
  read_branch_sandboxes(file, keys, together);
  // An attempt that fails has only lost.
  if (!chosen && together.merge == steps::merge_mode::best)
    together.on_failure = steps::on_failure::go_on;
  keys_of::fan_out<>.read(from, whole);
  keys.refuse_misspellings_of(keys_of::fan_out<>["workspace"]);
  return together;
}

void refuse_shared_results(file_scope& file, const step& body) {
  if (const auto* together = fan_out_of(body);
      together != nullptr && !together->results.empty() &&
      together->results.written().find("{{") == std::string::npos)
    file.report.error(
        body.where,
        fmt::format("every item of the enclosing loop would replace {}",
                    excerpt(together->results.written())),
        "put the item in the name of the results, as in "
        "'results/{{loop_index}}.jsonl'");
  // A loop further in has checked its own body.
  if (!std::holds_alternative<steps::loop>(body.kind))
    for (const auto* child : children_of(body))
      refuse_shared_results(file, *child);
}

void read_parallel(file_scope& file, fields& keys, step& into) {
  const auto* branches = keys.take(keys_of::step<>["parallel"]);
  if (!branches->is_list())
    file.report.error(branches->where, "'parallel' must be a list of steps");
  steps::parallel made;
  for (const auto& written : branches->items)
    if (auto branch = read_step(file, *written, {.is_branch = true}))
      made.branches.push_back(share(std::move(*branch)));
  made.together = read_fan_out(file, keys, into);
  read_dependencies(file, made);
  into.kind = std::move(made);
}

} // namespace troupe::core::config
