#include "providers/workspace/collector.hpp"

#include <ranges>
#include <set>

#include <fmt/format.h>

#include "providers/guest/glob.hpp"
#include "providers/guest/split.hpp"
#include "providers/io/host_files.hpp"
#include "providers/workspace/staged_copy.hpp"

namespace troupe::core {
namespace {

struct selection {
  manifest entries;
  std::vector<std::string> unmatched; ///< The patterns that chose nothing.
};

selection select_by(const std::vector<std::string>& patterns,
                    const manifest& present) {
  selection made;
  std::vector<bool> chosen(present.size());
  for (const auto& written : patterns) {
    const guest::glob pattern{written};
    // Parents come first, so a folder that matches is followed by all it holds.
    std::optional<std::string> inside;
    for (std::size_t at = 0; at < present.size(); ++at) {
      const auto& path = present[at].path;
      const bool is_inside = inside && path.starts_with(*inside);
      if (!is_inside && pattern.matches(path))
        inside = path + "/";
      chosen[at] = chosen[at] || is_inside || inside == path + "/";
    }
    if (!inside)
      made.unmatched.push_back(written);
  }
  for (std::size_t at = 0; at < present.size(); ++at)
    if (chosen[at])
      made.entries.push_back(present[at]);
  return made;
}

/// Tells a collected file from one that the user or another run has put there.
std::string mark_of(const tree_entry& entry) {
  return fmt::format("{}-{}:{}", entry.size, entry.modified, entry.path);
}

} // namespace

/// A branch's own folder is made anew for each attempt.
std::filesystem::path collector::record() const {
  return spec_.folder.native() + (spec_.origin ? ".collected" : "/collected");
}

void collector::withdraw_all_but(const manifest& wanted) {
  if (!collected_)
    collected_ = read_bytes(record(), SIZE_MAX).value_or("");
  std::set<std::string_view> kept;
  for (const auto& entry : wanted)
    kept.insert(entry.path);
  std::set<std::string> marks;
  std::vector<std::string> stale;
  for (auto& mark : guest::split_at('\0', *collected_))
    if (auto path = mark.substr(mark.find(':') + 1); !kept.contains(path)) {
      stale.push_back(std::move(path));
      marks.insert(std::move(mark));
    }
  auto there = folder_tree{spec_.artifacts}.look_up(stale).value_or(manifest{});
  // Parents come first, and a folder goes only once it is empty.
  std::ranges::reverse(there);
  for (const auto& entry : there)
    if (marks.contains(mark_of(entry)))
      std::remove((spec_.artifacts / entry.path).c_str());
}

void collector::remember(const manifest& wanted) {
  auto& marks = collected_.emplace();
  for (const auto& entry : wanted)
    marks.append(mark_of(entry)) += '\0';
  if (spec_.resumable && !marks.empty())
    std::ignore = replace_file(record(), marks);
}

collector::outcome collector::collect(const manifest& present, tree& from,
                                      const std::filesystem::path& in_place,
                                      const std::atomic<bool>& stop) {
  auto chosen = select_by(spec_.settings.collect, present);
  auto& wanted = chosen.entries;
  if (!in_place.empty())
    std::erase_if(wanted, [&](const tree_entry& entry) {
      return lies_within(in_place / entry.path, spec_.artifacts);
    });
  withdraw_all_but(wanted);
  remember(wanted);
  folder_tree artifacts{spec_.artifacts};
  return {!wanted.empty(), std::move(chosen.unmatched),
          copy_staged(wanted, artifacts, spec_.folder,
                      after_failure::whole_files, [&](tree& drafts) {
                        return copy_entries(wanted, from, drafts, stop);
                      })};
}

} // namespace troupe::core
