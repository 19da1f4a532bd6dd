#include "providers/workspace/overlay_layer.hpp"

#include <climits>
#include <set>

#include <fmt/format.h>
#include <sys/xattr.h>

#include "providers/guest/folder.hpp"
#include "providers/guest/overlay.hpp"
#include "providers/state/runs.hpp"
#include "providers/workspace/branch_folders.hpp"

namespace troupe::core {
namespace {

namespace fs = std::filesystem;

constexpr std::array layer_folders{"upper", "work"};
constexpr std::array scratch_layer_folders{"scratch-upper", "scratch-work"};

/// `volatile` spares each unmount a sync of the whole disk. It also forbids a
/// second mount, so a layer is always closed and then opened anew.
std::string mount_options(fork_method method, const fs::path& lower,
                          const fs::path& branch,
                          const std::array<const char*, 2>& folders) {
  return fmt::format(
      "lowerdir={},upperdir={},workdir={},index=off,metacopy=off,volatile,{}",
      lower.string(), (branch / folders[0]).string(),
      (branch / folders[1]).string(),
      method == fork_method::overlay ? guest::with_redirects : "userxattr");
}

std::string attribute_of(const descriptor& folder, const char* name) {
  std::array<char, PATH_MAX> content;
  const auto size =
      ::fgetxattr(folder.get(), name, content.data(), content.size());
  return {content.data(), static_cast<std::size_t>(std::max<ssize_t>(size, 0))};
}

/// Writes a closed branch's changes as an overlay would have.
result<void> restore_changes(const fs::path& base, const fs::path& branch) {
  const auto all = changes_in(branch);
  if (!all)
    return fail(all.error());
  manifest present;
  std::set<std::string> deleted;
  for (const auto& entry : *all)
    entry.is == entry_kind::deleted ? void(deleted.insert(entry.path))
                                    : present.push_back(entry);
  std::vector<std::string> whiteouts;
  for (const auto& path : deleted)
    if (!deleted.contains(fs::path{path}.parent_path()))
      whiteouts.push_back(path);
  const auto upper = upper_of(branch);
  auto done = folder_tree{base}
                  .look_up(folders_above(whiteouts))
                  .and_then([&](const manifest& folders) {
                    return clone_entries(folders, base, upper);
                  })
                  .and_then([&](bool) {
                    return clone_entries(present, branch / "changes", upper, {},
                                         guest::sharing::hard_link);
                  });
  // A path that is taken hides the base's already.
  for (const auto& path : whiteouts)
    if (done && guest::is_plain_path(path) &&
        ::mknod((upper / path).c_str(), S_IFCHR, 0) != 0 && errno != EEXIST)
      done = guest::fail_on(path);
  return done.map([&](bool) { ::unlink((branch / "deleted").c_str()); });
}

/// Folders are named by their prefixes: empty for the root, else ending in `/`.
struct layer_reader {
  /// `lower` is the folder of the base that shows through this one, if any.
  /// `is_in_place` says that this folder and those above it have not moved.
  result<void> read(const descriptor& folder, const std::string& prefix,
                    const std::optional<std::string>& lower, bool is_in_place) {
    std::set<std::string> names;
    std::vector<std::string> paths;
    for (const auto& entry : guest::entries_of(folder))
      paths.push_back(prefix + *names.insert(entry.first).first);
    // A whiteout is a device, and so is not among these.
    const auto own = guest::look_up(upper.get(), paths);
    std::set<std::string> kept_in_place;
    for (const auto& entry : own) {
      if (entry.is == entry_kind::unreadable)
        return fail(entry.path + ": the folder cannot be read");
      auto done = files.clone(entry);
      if (done && entry.is == entry_kind::folder) {
        const auto name = entry.path.substr(prefix.size());
        const auto inner = guest::open_folder(folder.get(), name);
        const auto beneath = lower_of(inner, lower, name);
        const bool stays = is_in_place && beneath == entry.path + "/";
        if (stays)
          kept_in_place.insert(entry.path);
        done = read(inner, entry.path + "/", beneath, stays);
      }
      if (!done)
        return done;
    }
    if (is_in_place)
      return note_covered(paths, kept_in_place);
    return lower ? copy_inherited(*lower, prefix, names) : result<void>{};
  }

  std::optional<std::string> lower_of(const descriptor& folder,
                                      const std::optional<std::string>& above,
                                      const std::string& name) const {
    if (attribute_of(folder, "trusted.overlay.opaque") == "y" ||
        attribute_of(folder, guest::opaque_for_anyone) == "y")
      return std::nullopt;
    const auto from = attribute_of(folder, "trusted.overlay.redirect");
    if (!above && !from.starts_with('/'))
      return std::nullopt;
    const auto found = guest::look_up(
        base.get(), {from.starts_with('/')
                         ? from.substr(1)
                         : above.value_or("") + (from.empty() ? name : from)});
    if (found.empty() || found.front().is != entry_kind::folder)
      return std::nullopt;
    return found.front().path + "/";
  }

  result<void> note_covered(const std::vector<std::string>& paths,
                            const std::set<std::string>& kept_in_place) {
    for (auto& entry : guest::look_up(base.get(), paths)) {
      if (entry.is != entry_kind::folder ||
          kept_in_place.contains(entry.path)) {
        covered.push_back(std::move(entry));
        continue;
      }
      const auto all = guest::scan_tree(base.get(), entry.path);
      if (!all)
        return fail(all.error());
      covered.insert(covered.end(), all->begin(), all->end());
    }
    return {};
  }

  /// Copies what a renamed folder brought along and has not changed since.
  result<void> copy_inherited(const std::string& lower,
                              const std::string& prefix,
                              const std::set<std::string>& hidden) const {
    const auto from = base_path / lower;
    return folder_tree{from, [&](const std::string& path,
                                 bool) { return !hidden.contains(path); }}
        .list("")
        .and_then([&](const manifest& all) {
          return clone_entries(all, from, into / prefix);
        })
        .map([](bool) {});
  }

  const fs::path& base_path;
  const fs::path& into;
  const descriptor& base;
  const descriptor& upper;
  guest::cloner files;
  manifest covered{};
};

} // namespace

std::string workspace_mount_options(const overlay_request& asked,
                                    const fs::path& branch) {
  return mount_options(asked.method, base_of(asked.snapshot), branch,
                       layer_folders);
}

std::string scratch_mount_options(const overlay_request& asked,
                                  const fs::path& branch) {
  return mount_options(asked.method, scratch_of(asked.snapshot), branch,
                       scratch_layer_folders);
}

result<void> open_layer(const overlay_request& asked, const fs::path& branch) {
  // An overlay's options have no quoting that every mounter honours.
  if (branch.native().find_first_of(",:\\\"\n") != std::string::npos)
    return fail("the state folder's path cannot be an overlay's option");
  discard_layer(branch);
  auto done = make_workspace(upper_of(branch));
  if (done && ::mkdir(work_of(branch).c_str(), 0755) != 0)
    return guest::fail_on(work_of(branch).native());
  if (asked.has_scratch)
    for (const auto* name : scratch_layer_folders)
      ::mkdir((branch / name).c_str(), 0700);
  // Without attributes an overlay mounts, and then cannot replace a folder.
  if (done && asked.method == fork_method::unprivileged_overlay &&
      ::setxattr(work_of(branch).c_str(), "user.troupe", "y", 1, 0) != 0)
    return guest::fail_on(work_of(branch).native());
  return done && holds_changes(branch)
             ? restore_changes(base_of(asked.snapshot), branch)
             : done;
}

result<void> check_layer(const fs::path& branch) {
  if (::access((work_of(branch) / guest::unsettled_mark).c_str(), F_OK) == 0)
    return fail("its container was killed before it had handed its files back");
  return {};
}

result<manifest> read_layer(const fs::path& base, const fs::path& branch,
                            const fs::path& into) {
  const auto lower = folder_tree{base}.open();
  const auto upper = folder_tree{upper_of(branch)}.open();
  const auto target = folder_tree{into}.open();
  for (const auto* opened : {&lower, &upper, &target})
    if (!*opened)
      return fail(opened->error());
  layer_reader reader{base,
                      into,
                      *lower,
                      *upper,
                      {upper->get(), target->get(), guest::sharing::hard_link}};
  return check_layer(branch)
      .and_then([&] { return reader.read(*upper, "", "", true); })
      .map([&] { return std::move(reader.covered); });
}

void discard_layer(const fs::path& branch) {
  for (const auto& folders : {layer_folders, scratch_layer_folders})
    for (const auto* name : folders)
      guest::remove_tree(AT_FDCWD, branch / name);
}

} // namespace troupe::core
