// How a `workspace_lifecycle` fills its workspace before the sandbox starts.

#include <map>
#include <set>

#include "providers/io/host_files.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/branch_folders.hpp"
#include "providers/workspace/host_transfer.hpp"
#include "providers/workspace/tracked_files.hpp"
#include "providers/workspace/workspace_lifecycle.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

/// Writes the workspace and its baseline from one reading of the source.
class seeded_pair final : public tree {
public:
  seeded_pair(const sandbox_spec& spec, const char* baseline)
      : workspace_(spec.folder / "workspace"),
        baseline_(spec.folder / baseline), has_a_baseline_(!spec.origin) {}

  result<manifest> list(const std::string& path) override {
    return workspace_.list(path);
  }
  result<void> read(std::vector<chunk>& chunks) override {
    return workspace_.read(chunks);
  }

  result<void> write(const std::vector<chunk>& chunks) override {
    if (!has_a_baseline_)
      return workspace_.write(chunks);
    // A patch never covers `.git`, so the baseline leaves it out.
    std::vector<chunk> compared;
    std::copy_if(
        chunks.begin(), chunks.end(), std::back_inserter(compared),
        [](const chunk& next) { return !next.of.path.starts_with(".git/"); });
    return workspace_.write(chunks).and_then(
        [&] { return baseline_.write(compared); });
  }

private:
  folder_tree workspace_;
  folder_tree baseline_;
  bool has_a_baseline_; ///< A branch is compared with its base instead.
};

/// What troupe keeps in the state directory, as paths from `seed_from`. Each
/// part is named, since the two may be one folder.
std::set<std::string> state_within_seed(const sandbox_spec& spec) {
  const auto from_seed = [&](const fs::path& path) {
    std::error_code ignored;
    return fs::relative(path, spec.settings.seed_from, ignored).string();
  };
  std::set<std::string> paths{from_seed(spec.folder.parent_path())};
  if (spec.leases.empty())
    return paths;
  for (const char* name :
       {"runs", "last", "leases", "services", "cache", "images"})
    paths.insert(from_seed(spec.leases.parent_path() / name));
  // At the top level, these may well be the project's own.
  for (const char* name : {"services", "cache", "images"})
    paths.erase(name);
  return paths;
}

} // namespace

result<void> workspace_lifecycle::seed(const std::atomic<bool>& stop) {
  if (!has_a_copy())
    return {};
  // A kill may have left half a seed, or half a setup.
  if (!is_resumed() && spec_.resumable && !spec_.origin)
    discard_workspace(spec_.folder);
  if (auto made = make_workspace(workspace_); !made)
    return made;
  is_fresh_ = !is_resumed();
  const auto& other = spec_.copied_workspace;
  const auto copy_other = [&](const manifest& all) {
    return clone_entries(all, other, workspace_, stop).map([](bool) {});
  };
  return (is_fresh_       ? copy_seed(stop)
          : other.empty() ? saves_.finish_last()
                          : folder_tree{other}.list("").and_then(copy_other))
      .and_then([&] { return list_as_seeded(); })
      .map_error(prefixed("cannot seed the workspace"));
}

result<void> workspace_lifecycle::list_as_seeded() {
  return folder_tree{workspace_}.list("").map(
      [&](manifest seeded) { as_seeded_ = std::move(seeded); });
}

result<void> workspace_lifecycle::open_copy(const std::atomic<bool>& stop) {
  std::error_code ignored;
  const bool is_open =
      !holds_changes(spec_.folder) && fs::exists(workspace_, ignored);
  equals_its_base_ = !is_resumed();
  return (is_open ? result<void>{}
                  : open_branch(base_of(snapshot_of(spec_.folder)),
                                spec_.folder, stop))
      .and_then([&] { return list_as_seeded(); })
      .map_error(prefixed("cannot copy the workspace for a branch"));
}

result<void> workspace_lifecycle::adopt(tree& image,
                                        const std::atomic<bool>& stop) {
  std::map<std::string, entry_kind> seeded;
  for (const auto& entry : as_seeded_.value_or(manifest{}))
    seeded.emplace(entry.path, entry.is);
  // Two folders are joined, unless they are repositories.
  const auto is_covered = [&](const tree_entry& entry) {
    for (const auto& folder : folders_above({entry.path}))
      if (const auto own = seeded.find(folder);
          own != seeded.end() &&
          (own->second != entry_kind::folder || folder == ".git"))
        return true;
    return seeded.contains(entry.path);
  };
  seeded_pair both{spec_, "seed"};
  return replace_file(spec_.folder / "format", run_format_version)
      .and_then([&] { return image.list(""); })
      .and_then([&](manifest all) {
        std::erase_if(all, is_covered);
        return copy_entries(all, image, both, stop);
      })
      .and_then([&] { return list_as_seeded(); })
      .map_error(prefixed("cannot copy the image's " + spec_.settings.workdir));
}

result<void> workspace_lifecycle::copy_seed(const std::atomic<bool>& stop) {
  const auto& settings = spec_.settings;
  if (settings.seed_from.empty() && settings.files.empty())
    return {};
  if (!settings.seed_bounds.empty() &&
      std::ranges::none_of(settings.seed_bounds, [&](const fs::path& bound) {
        return lies_within(settings.seed_from, bound);
      }))
    return fail("a value leads seed_from out of the launch directory, to " +
                settings.seed_from.string());
  seeded_pair both{spec_, "seed"};
  seeded_pair given{spec_, "given"};
  auto done = replace_file(spec_.folder / "format", run_format_version);
  if (done && !settings.seed_from.empty()) {
    const auto state = state_within_seed(spec_);
    const auto is_not_state = [&](const std::string& path, bool) {
      return !state.contains(path);
    };
    done =
        copy_project(settings.seed_from, is_not_state, both, workspace_, stop)
            .map([&](const std::vector<std::string>& more) {
              warnings_.insert(warnings_.end(), more.begin(), more.end());
            });
  }
  const auto now = std::chrono::nanoseconds{
      std::chrono::system_clock::now().time_since_epoch()};
  for (const auto& file : settings.files)
    done = done.and_then([&] { return from_root(file.first); })
               .and_then([&](const std::string& path) {
                 const auto& text = file.second;
                 return given.write(
                     {{{.path = path,
                        .mode = 0644,
                        .size = text.size(),
                        .modified = static_cast<std::uint64_t>(now.count())},
                       0,
                       text.size(),
                       text}});
               });
  return done;
}

} // namespace troupe::core
