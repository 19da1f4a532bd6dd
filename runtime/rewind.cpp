#include "runtime/rewind.hpp"

#include <fmt/format.h>

#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/workspace_saves.hpp"

namespace troupe::core {
namespace {

/// A sandbox's folder is the run's own, or is named after the sandbox.
std::vector<save_point> lost_but_saved(const claimed_run& run) {
  std::vector<save_point> found;
  for (const auto& [name, state] : run.contents.replay.sandboxes) {
    if (state != earlier_sandbox::abandoned ||
        name.find(fork_mark) != name.npos)
      continue;
    for (const auto& folder : {run.folder, run.folder.parent_path() /
                                               name.substr(name.find('-') + 1)})
      if (auto point = saved_point_in(folder);
          point && point->sandbox == name &&
          point->is != save_point::holding::a_mixture)
        found.push_back(std::move(*point));
  }
  return found;
}

/// The offset of the first call whose changes the save lacks, or `none`.
std::size_t first_unsaved(const save_point& point,
                          const std::vector<std::size_t>& calls,
                          std::size_t none) {
  if (point.is != save_point::holding::all_calls)
    for (auto at = point.calls; at < calls.size(); ++at)
      if (calls[at] != 0)
        return calls[at];
  return none;
}

/// A snapshot from after the cut shows a workspace that will never be.
void discard_later_forks(const claimed_run& run, std::size_t cut) {
  std::map<std::string, bool> is_later;
  for (const auto& [name, offset] : run.contents.first_heard_of)
    if (const auto mark = name.find(fork_mark); mark != name.npos) {
      const auto step =
          name.substr(mark, name.find('-', mark + fork_mark.size()) - mark);
      auto& later = is_later.try_emplace(step, true).first->second;
      later = later && offset >= cut;
    }
  std::error_code ignored;
  for (const auto& folder :
       std::filesystem::directory_iterator{run.folder.parent_path(), ignored})
    if (const std::string name = folder.path().filename();
        name.starts_with(run.id))
      if (const auto found = is_later.find(
              name.substr(std::min(name.find(fork_mark), name.size())));
          found != is_later.end() && found->second)
        discard_fork(folder);
}

} // namespace

result<std::vector<std::string>> rewind_to_saves(claimed_run& run,
                                                 const line_codec& codec,
                                                 value& changed_settings) {
  const auto saved = lost_but_saved(run);
  auto& contents = run.contents;
  auto cut = contents.size;
  for (const auto& point : saved)
    cut = std::min(
        cut,
        first_unsaved(point, contents.replay.calls_sent[point.sandbox], cut));
  std::vector<std::string> warnings;
  if (cut < contents.size) {
    std::ptrdiff_t lost = 0;
    std::ptrdiff_t repeated = 0;
    for (const auto& sent : contents.replay.calls_sent) {
      const auto& calls = sent.second;
      const auto own =
          std::ranges::find(saved, sent.first, &save_point::sandbox);
      const auto unsaved = own == saved.end()
                               ? contents.size
                               : first_unsaved(*own, calls, contents.size);
      for (const auto offset : calls)
        if (offset >= cut)
          ++(offset >= unsaved ? lost : repeated);
    }
    warnings.push_back(fmt::format(
        "the run goes back to where its workspace was last saved, before its "
        "last {} that could change it",
        lost == 1 ? "call" : fmt::format("{} calls", lost)));
    if (repeated > 0)
      warnings.push_back(fmt::format(
          "since that point it has also made {} calls to other sandboxes or to "
          "tool servers, which keep their effects and may be made again",
          repeated));
    discard_later_forks(run, cut);
    auto undone = field(contents.settings, "undone");
    undone.push_back(value::array({cut, contents.size}));
    auto rewound = read_journal(run.file.get(), codec, undone);
    if (!rewound)
      return fail(rewound.error());
    contents = std::move(*rewound);
    changed_settings["undone"] = std::move(undone);
  }
  for (const auto& point : saved)
    if (point.is == save_point::holding::seed) {
      contents.replay.sandboxes.erase(point.sandbox);
      changed_settings["unstarted"].push_back(point.sandbox);
    } else {
      contents.replay.sandboxes[point.sandbox] = earlier_sandbox::saved;
    }
  return warnings;
}

} // namespace troupe::core
